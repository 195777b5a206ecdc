/** The colour sample beside a label's name. */
import { createElement } from "../../dom.ts";

export function createSwatch(colour: string): HTMLElement {
  const swatch = createElement("span", { className: "swatch" });
  swatch.style.background = colour;
  return swatch;
}
