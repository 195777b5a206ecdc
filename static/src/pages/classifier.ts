/** The gallery in which an expert classifies the regions of one image by keyboard. */
import { isEditableStatus } from "../api/annotations.ts";
import { isConflict } from "../api/client.ts";
import { requestWithRetry } from "../api/retry.ts";
import type { AnnotationDetail, AnnotationState, SaveRequest, SaveResponse, SubmitRequest } from "../api/types.ts";
import {
  confirmBeforeUnload,
  createElement,
  createSvgElement,
  isDialogOpen,
  queryElement,
  queryElements,
} from "../dom.ts";
import { createRandomId } from "../random-id.ts";

const PAGE_SIZE = 60;
/** The size of a card's crop, as a multiple of its region's size. */
const CROP_SCALE = 1.3;
/** A smaller region is cropped as if it had this size, as a fraction of the image's width. */
const MIN_REGION_FRACTION = 0.06;
const UNCLASSIFIED_COLOUR = "#e5e7eb";

const annotationUrl = queryElement("#classifier").dataset.api!;
const gallery = queryElement("#cards");
const status = queryElement("#status");
const submitButton = queryElement<HTMLButtonElement>("#submit");
const classButtons = queryElements("[data-label]");
const classLabelIds = classButtons.map((button) => Number(button.dataset.label));

const annotation = await loadAnnotation();
const { regions, photo: image } = annotation;
const labelsById = new Map(annotation.labels.map((label) => [label.id, label]));
/** These sets hold indices into `regions`. A deleted region keeps its card, so that it can be classified again. */
const deletedIndices = new Set<number>();
const unsavedIndices = new Set<number>();
let revision = annotation.revision;
let isEditable = isEditableStatus(annotation.status);
let currentIndex = listUnclassifiedIndices()[0] ?? 0;
let pageStartIndex = -1;
let lastLabelId = classLabelIds[0];
let pendingSave: Promise<void> | undefined;
let errorMessage = "";

/** Fetch the annotation. If it is unedited and a draft is available, adopt the draft first. */
async function loadAnnotation(): Promise<AnnotationDetail> {
  const initialAnnotation = await requestWithRetry<AnnotationDetail>(annotationUrl);
  if (!initialAnnotation.draft) return initialAnnotation;
  await requestWithRetry(`${annotationUrl}draft/`, {});
  return requestWithRetry(annotationUrl);
}

function isUnclassified(index: number): boolean {
  return !classLabelIds.includes(regions[index].label) && !deletedIndices.has(index);
}

function listUnclassifiedIndices(): number[] {
  return [...regions.keys()].filter(isUnclassified);
}

/** Return the SVG `viewBox` of a square crop that is centred on `points`. */
function computeViewBox(points: number[][]): string {
  const xValues = points.map(([x]) => x).sort((a, b) => a - b);
  const yValues = points.map(([, y]) => y).sort((a, b) => a - b);
  const [left, top, right, bottom] = [xValues[0], yValues[0], xValues.at(-1)!, yValues.at(-1)!];
  const sizePx = CROP_SCALE * Math.max(right - left, bottom - top, MIN_REGION_FRACTION * image.width);
  return `${(left + right - sizePx) / 2} ${(top + bottom - sizePx) / 2} ${sizePx} ${sizePx}`;
}

function createCard(index: number): HTMLElement {
  const rings = regions[index].outline.flat();
  const crop = createSvgElement(
    "svg",
    { viewBox: computeViewBox(rings.flat()), "aria-hidden": "true" },
    createSvgElement("image", { href: image.preview, width: image.width, height: image.height }),
    createSvgElement("path", { d: rings.map((ring) => `M${ring.join("L")}Z`).join("") }),
  );
  return createElement(
    "div",
    { id: `element-${index}`, role: "option", onclick: () => selectRegion(index) },
    crop,
    createElement("span"),
  );
}

function getCaption(index: number): { name: string; colour: string } {
  if (deletedIndices.has(index)) return { name: "dropped", colour: UNCLASSIFIED_COLOUR };
  if (isUnclassified(index)) return { name: "?", colour: UNCLASSIFIED_COLOUR };
  return labelsById.get(regions[index].label)!;
}

function renderCard(card: HTMLElement, index: number): void {
  const { name, colour } = getCaption(index);
  card.ariaSelected = String(index === currentIndex);
  card.style.setProperty("--colour", colour);
  queryElement("span", card).textContent = name;
  if (index === currentIndex) card.scrollIntoView({ block: "nearest" });
}

function renderStatus(): void {
  const unclassifiedCount = listUnclassifiedIndices().length;
  const saveStatus = pendingSave ? "Saving…" : "Saved";
  status.textContent =
    errorMessage || `${currentIndex + 1} of ${regions.length} · ${unclassifiedCount} unclassified · ${saveStatus}`;
  submitButton.disabled = unclassifiedCount > 0;
}

/** Select the region at `index`, clamped to the valid range, and show its page of cards. */
function selectRegion(index: number): void {
  currentIndex = Math.max(0, Math.min(index, regions.length - 1));
  const startIndex = currentIndex - (currentIndex % PAGE_SIZE);
  if (startIndex !== pageStartIndex) {
    pageStartIndex = startIndex;
    const pageIndices = [...regions.keys()].slice(startIndex, startIndex + PAGE_SIZE);
    gallery.replaceChildren(...pageIndices.map(createCard));
  }
  for (const [offset, card] of queryElements("[role=option]", gallery).entries()) renderCard(card, startIndex + offset);
  if (regions.length) gallery.setAttribute("aria-activedescendant", `element-${currentIndex}`);
  renderStatus();
}

function showRetryStatus(reason: string): void {
  status.textContent = `Not saved yet: ${reason}. Trying again…`;
}

/** Send the unsaved changes, after reopening the annotation if it was submitted. */
async function saveChanges(): Promise<void> {
  try {
    if (!isEditable) {
      const state = await requestWithRetry<AnnotationState>(`${annotationUrl}reopen/`, {}, showRetryStatus);
      isEditable = isEditableStatus(state.status);
    }
    while (unsavedIndices.size) {
      const edits = [...unsavedIndices].map((index) =>
        deletedIndices.has(index) ? { uid: regions[index].uid } : regions[index],
      );
      unsavedIndices.clear();
      const body: SaveRequest = { base: revision, token: createRandomId(), edits };
      const response = await requestWithRetry<SaveResponse>(`${annotationUrl}save/`, body, showRetryStatus);
      revision = response.revision;
    }
  } catch (error) {
    errorMessage = isConflict(error)
      ? "Changed elsewhere. Your edits are in the history; reload the page."
      : (error as Error).message;
  }
  pendingSave = undefined;
  renderStatus();
}

/** Give the regions at `indices` the label `labelId`, or delete them if it is null, and select the next region. */
function classifyRegions(indices: number[], labelId: number | null): void {
  for (const index of indices) {
    if (!(index in regions)) continue;
    if (labelId === null) {
      deletedIndices.add(index);
    } else {
      deletedIndices.delete(index);
      regions[index] = { ...regions[index], label: labelId };
      lastLabelId = labelId;
    }
    unsavedIndices.add(index);
  }
  // Deferred, so that `saveChanges` cannot clear `pendingSave` before it is assigned.
  pendingSave ??= Promise.resolve().then(saveChanges);
  selectRegion(currentIndex + 1);
}

async function submitAnnotation(): Promise<void> {
  await pendingSave;
  if (errorMessage || submitButton.disabled) return;
  const body: SubmitRequest = { revision, nothing_here: deletedIndices.size === regions.length };
  await requestWithRetry(`${annotationUrl}submit/`, body);
  queryElement<HTMLFormElement>("#begin").submit();
}

function handleKeyDown(event: KeyboardEvent): void {
  if (isDialogOpen()) return;
  if (event.ctrlKey || event.metaKey || event.altKey) {
    if (event.key === "Enter") void submitAnnotation();
    return;
  }
  const columnCount = getComputedStyle(gallery).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columnCount, ArrowDown: columnCount }[event.key];
  // `code` identifies the digit even while Shift is held.
  const digit = Number(event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1]);
  const labelId = classLabelIds[digit - 1];
  if (step) selectRegion(currentIndex + step);
  else if (labelId) classifyRegions(event.shiftKey ? listUnclassifiedIndices() : [currentIndex], labelId);
  else if (event.key === "Delete") classifyRegions([currentIndex], null);
  else return;
  event.preventDefault();
}

for (const button of classButtons) button.onclick = () => classifyRegions([currentIndex], Number(button.dataset.label));
queryElement("#drop").onclick = () => classifyRegions([currentIndex], null);
queryElement("#classify-remaining").onclick = () => {
  if (lastLabelId) classifyRegions(listUnclassifiedIndices(), lastLabelId);
};
submitButton.onclick = submitAnnotation;
addEventListener("keydown", handleKeyDown);
addEventListener("unhandledrejection", (event) => {
  status.textContent = event.reason.message;
});
confirmBeforeUnload(() => pendingSave !== undefined);
selectRegion(currentIndex);
gallery.focus({ preventScroll: true });
