/** The sliders for the image's brightness and contrast, and for the regions' fill opacity. */
import { queryElement } from "../../dom.ts";
import type { EditorContext } from "../context.ts";

export function setUpDisplaySettings(context: EditorContext): void {
  const brightnessInput = queryElement<HTMLInputElement>("#brightness");
  const contrastInput = queryElement<HTMLInputElement>("#contrast");
  const opacityInput = queryElement<HTMLInputElement>("#opacity");
  const applyImageFilter = () => {
    const filter = `brightness(${brightnessInput.valueAsNumber}) contrast(${contrastInput.valueAsNumber})`;
    queryElement("#viewer").style.setProperty("--image-filter", filter);
  };
  brightnessInput.oninput = applyImageFilter;
  contrastInput.oninput = applyImageFilter;
  opacityInput.oninput = () => {
    context.regionLayer.fillOpacity = opacityInput.valueAsNumber;
    context.regionLayer.repaint();
  };
}
