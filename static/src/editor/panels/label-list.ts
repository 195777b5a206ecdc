/** The list of labels, in which the user selects the current label and hides others. */
import type { Label } from "../../api/types.ts";
import { createElement, queryElement } from "../../dom.ts";
import type { EditorContext } from "../context.ts";
import { createSwatch } from "./swatch.ts";

/** The keys that select the first ten labels. */
export const LABEL_KEYS = ["1", "2", "3", "4", "5", "6", "7", "8", "9", "0"];

/** Make `label` the current label, and assign it to the selected regions. */
export function selectLabel(context: EditorContext, label: Label): void {
  context.currentLabelId = label.id;
  if (context.isEditable) {
    const regions = context.editHistory.selectedRegions.filter((region) => region.label !== label.id);
    context.editHistory.applyEdits(regions.map((region) => ({ ...region, label: label.id })));
  }
  renderLabelList(context);
}

function createLabelRow(context: EditorContext, label: Label, shortcutKey: string | undefined): HTMLElement {
  const { hiddenLabelIds } = context;
  const button = createElement(
    "button",
    { className: "row-button" },
    createSwatch(label.colour),
    createElement("span", {}, label.name),
  );
  button.ariaPressed = String(label.id === context.currentLabelId);
  button.onclick = () => selectLabel(context, label);
  if (shortcutKey) button.append(createElement("kbd", {}, shortcutKey));
  const checkbox = createElement("input", {
    type: "checkbox",
    checked: !hiddenLabelIds.has(label.id),
    ariaLabel: `Show ${label.name}`,
    title: "Show",
  });
  checkbox.onchange = () => {
    if (hiddenLabelIds.has(label.id)) hiddenLabelIds.delete(label.id);
    else hiddenLabelIds.add(label.id);
    context.regionLayer.repaint();
  };
  return createElement("div", { className: "d-flex align-items-center gap-1" }, button, checkbox);
}

export function renderLabelList(context: EditorContext): void {
  const rows = context.availableLabels.map((label, index) => createLabelRow(context, label, LABEL_KEYS[index]));
  if (!rows.length)
    rows.push(createElement("p", { className: "text-secondary mb-1" }, "Add a label to start drawing."));
  queryElement("#labels").replaceChildren(...rows);
}
