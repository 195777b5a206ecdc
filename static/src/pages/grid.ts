/** A grid of inputs with spreadsheet-style keyboard navigation, which accepts a block pasted from a spreadsheet. */
import { confirmBeforeUnload, queryElement, queryElements } from "../dom.ts";

interface CellPosition {
  rowIndex: number;
  columnIndex: number;
}

const form = queryElement<HTMLFormElement>("#grid");
const rows = queryElements("tbody tr", form).map((row) => queryElements<HTMLInputElement>("input[type=text]", row));
let isDirty = Boolean(form.dataset.unsaved);

function findCellPosition(input: HTMLInputElement): CellPosition | undefined {
  const rowIndex = rows.findIndex((cells) => cells.includes(input));
  return rowIndex < 0 ? undefined : { rowIndex, columnIndex: rows[rowIndex].indexOf(input) };
}

function markDirty(input: HTMLInputElement): void {
  isDirty = true;
  input.classList.toggle("changed", input.value !== input.defaultValue);
}

/** Return the element that `key` moves the focus to from `input`. Left and Right move only from the text's ends. */
function findFocusTarget(input: HTMLInputElement, key: string): HTMLElement | undefined {
  const position = findCellPosition(input);
  if (!position) return undefined;
  const { rowIndex, columnIndex } = position;
  switch (key) {
    case "ArrowUp":
      return rows[rowIndex - 1]?.[columnIndex];
    case "ArrowDown":
      return rows[rowIndex + 1]?.[columnIndex];
    case "ArrowLeft":
      return input.selectionStart === 0 ? rows[rowIndex][columnIndex - 1] : undefined;
    case "ArrowRight":
      return input.selectionEnd === input.value.length ? rows[rowIndex][columnIndex + 1] : undefined;
    case "Enter": // Row by row, which is the order of a paper ballot.
      return rows[rowIndex][columnIndex + 1] ?? rows[rowIndex + 1]?.[0] ?? queryElement("#save");
    default:
      return undefined;
  }
}

function handleKeyDown(event: KeyboardEvent): void {
  const target = findFocusTarget(event.target as HTMLInputElement, event.key);
  if (!target) return;
  event.preventDefault();
  target.focus();
  if (target instanceof HTMLInputElement) target.select();
}

function parseTabSeparatedText(text: string): string[][] {
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  return lines.map((line) => line.split("\t"));
}

/** Paste a block of several cells with its top left corner at the focused cell, unless it exceeds the grid. */
function handlePaste(event: ClipboardEvent): void {
  const origin = findCellPosition(event.target as HTMLInputElement);
  const block = parseTabSeparatedText(event.clipboardData!.getData("text"));
  if (!origin || block.flat().length < 2) return;
  event.preventDefault();
  const getCell = (rowOffset: number, columnOffset: number) =>
    rows[origin.rowIndex + rowOffset]?.[origin.columnIndex + columnOffset];
  const fitsGrid = block.every((values, rowOffset) => getCell(rowOffset, values.length - 1));
  queryElement("#too-large").hidden = fitsGrid;
  if (!fitsGrid) return;
  for (const [rowOffset, values] of block.entries()) {
    for (const [columnOffset, value] of values.entries()) {
      const input = getCell(rowOffset, columnOffset);
      input.value = value.trim();
      markDirty(input);
    }
  }
}

form.addEventListener("input", (event) => markDirty(event.target as HTMLInputElement));
form.addEventListener("keydown", handleKeyDown);
form.addEventListener("paste", handlePaste);
form.addEventListener("submit", () => {
  isDirty = false;
});
confirmBeforeUnload(() => isDirty);
