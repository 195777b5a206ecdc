/** Blind scoring: one presentation at a time, by keyboard or by tapping the scale. */
import { requestWithRetry } from "../api/retry.ts";
import type { Presentation, ScoreRequest } from "../api/types.ts";
import { confirmBeforeUnload, isDialogOpen, queryElement, queryElements } from "../dom.ts";

const PREFETCH_COUNT = 2;

const roundUrl = queryElement("#scorer").dataset.api!;
const image = queryElement<HTMLImageElement>("#scored-image");
const scoreInput = queryElement<HTMLInputElement>("#value");
const scaleButtons = queryElements("[data-value]");
const status = queryElement("#status");
const presentations = await requestWithRetry<Presentation[]>(`${roundUrl}pictures/`);
/** An index into `presentations`. Their count stands for the final screen. */
let currentIndex = 0;
let isSaving = false;

function getImageUrl(presentation: Presentation): string {
  return `picture-${presentation.position}.jpg`;
}

function renderProgress(): void {
  const answeredCount = presentations.filter((presentation) => presentation.answered_at).length;
  const progress = queryElement<HTMLProgressElement>("#scorer progress");
  progress.max = presentations.length;
  progress.value = answeredCount;
  queryElement("#count").textContent = `${answeredCount} of ${presentations.length} scored`;
}

function showPresentation(index: number): void {
  currentIndex = Math.max(0, Math.min(index, presentations.length));
  const isFinished = currentIndex === presentations.length;
  renderProgress();
  queryElement("#scoring-form").hidden = isFinished;
  queryElement("#finished").hidden = !isFinished;
  if (isFinished) return;

  const presentation = presentations[currentIndex];
  const { value, region_label: regionLabel } = presentation;
  queryElement("#title").textContent = `Photo ${currentIndex + 1}${regionLabel ? `: ${regionLabel}` : ""}`;
  // The image stays hidden until it has loaded, so that the previous one cannot be scored by mistake.
  image.classList.add("invisible");
  image.src = getImageUrl(presentation);
  scoreInput.value = value === null ? "" : String(value);
  for (const button of scaleButtons) button.ariaPressed = String(Number(button.dataset.value) === value);
  if (matchMedia("(pointer: fine)").matches) scoreInput.focus();
  scoreInput.select();
  for (const upcoming of presentations.slice(currentIndex + 1, currentIndex + 1 + PREFETCH_COUNT)) {
    new Image().src = getImageUrl(upcoming);
  }
}

/** Return the first unanswered index from `startIndex`, wrapping around, or the count if all are answered. */
function findUnansweredIndex(startIndex: number): number {
  const index = presentations.findIndex(
    (presentation, position) => position >= startIndex && !presentation.answered_at,
  );
  if (index >= 0) return index;
  return startIndex > 0 ? findUnansweredIndex(0) : presentations.length;
}

/** Save `value` for the current presentation and show the next one. Null means that it cannot be judged. */
async function submitScore(value: number | null): Promise<void> {
  const isImageLoading = image.classList.contains("invisible");
  if (isSaving || (value !== null && isImageLoading)) return;
  isSaving = true;
  try {
    const body: ScoreRequest = { position: presentations[currentIndex].position, value };
    presentations[currentIndex] = await requestWithRetry<Presentation>(`${roundUrl}answer/`, body, (reason) => {
      status.textContent = `Not saved yet: ${reason}. Trying again…`;
    });
    status.textContent = "";
    showPresentation(findUnansweredIndex(currentIndex));
  } catch (error) {
    status.textContent = (error as Error).message;
    scoreInput.select();
  }
  isSaving = false;
}

function handleSubmit(event: SubmitEvent): void {
  event.preventDefault();
  const value = Number(scoreInput.value.replace(",", "."));
  if (scoreInput.value.trim() && Number.isFinite(value)) void submitScore(value);
  else status.textContent = "Type a number.";
}

/** Left goes back. Right goes forward, but only from an answered presentation. */
function handleKeyDown(event: KeyboardEvent): void {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || isSaving || isDialogOpen()) return;
  if (step > 0 && !presentations[currentIndex]?.answered_at) return;
  event.preventDefault();
  showPresentation(currentIndex + step);
}

image.onload = () => image.classList.remove("invisible");
image.onerror = () => {
  status.textContent = "This photo could not be loaded. Reload the page, or choose “Cannot judge”.";
};
image.onclick = () => image.parentElement!.classList.toggle("enlarged");
queryElement<HTMLFormElement>("#answer").onsubmit = handleSubmit;
for (const button of scaleButtons) button.onclick = () => submitScore(Number(button.dataset.value));
for (const button of queryElements("[data-back]")) {
  button.onclick = () => {
    if (!isSaving) showPresentation(currentIndex - 1);
  };
}
queryElement("#skip").onclick = () => submitScore(null);
addEventListener("keydown", handleKeyDown);
confirmBeforeUnload(() => isSaving);
showPresentation(findUnansweredIndex(0));
