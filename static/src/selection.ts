/** Row selection for bulk actions: single rows, a range with Shift, the page, or every row that matches the filter. */
import { queryElement, queryElements } from "./dom.ts";

export function setUpSelection(form: HTMLFormElement): void {
  const rowCheckboxes = queryElements<HTMLInputElement>("input[name=id]", form);
  const pageCheckbox = queryElement<HTMLInputElement>("[data-select-page]", form);
  const allMatchingCheckbox = queryElement<HTMLInputElement>("input[name=all]", form);
  let anchorIndex = 0;

  function renderSelection(): void {
    const checkedCount = rowCheckboxes.filter((checkbox) => checkbox.checked).length;
    pageCheckbox.checked = checkedCount === rowCheckboxes.length;
    allMatchingCheckbox.checked &&= pageCheckbox.checked;
    queryElement("[data-bulk]", form).hidden = checkedCount === 0;
    queryElement("[data-count]", form).textContent = allMatchingCheckbox.checked
      ? allMatchingCheckbox.value
      : String(checkedCount);
  }

  function setChecked(checkboxes: HTMLInputElement[], isChecked: boolean): void {
    for (const checkbox of checkboxes) checkbox.checked = isChecked;
    renderSelection();
  }

  for (const [index, checkbox] of rowCheckboxes.entries()) {
    checkbox.addEventListener("click", (event) => {
      const range = rowCheckboxes.slice(Math.min(index, anchorIndex), Math.max(index, anchorIndex) + 1);
      setChecked(event.shiftKey ? range : [], checkbox.checked);
      anchorIndex = index;
    });
  }
  pageCheckbox.addEventListener("change", () => setChecked(rowCheckboxes, pageCheckbox.checked));
  allMatchingCheckbox.addEventListener("change", () => setChecked(rowCheckboxes, true));
  renderSelection();
}
