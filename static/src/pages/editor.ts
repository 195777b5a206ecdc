/** The annotation editor's page: opens annotations one after another without reloading, and submits them. */
import { requestJson } from "../api/client.ts";
import { requestWithRetry } from "../api/retry.ts";
import type {
  AnnotationDetail,
  AnnotationState,
  Edit,
  Label,
  LabelRequest,
  RestoreRequest,
  SubmitRequest,
} from "../api/types.ts";
import { confirmBeforeUnload, queryElement, queryElements } from "../dom.ts";
import { type AutosaveOptions, AutosaveQueue, type BadgeColour } from "../editor/autosave-queue.ts";
import { EditorContext } from "../editor/context.ts";
import { createDeleteEdit, EditHistory } from "../editor/edit-history.ts";
import { clearMessages, showMessage, showPersistentMessage } from "../editor/messages.ts";
import { setUpDisplaySettings } from "../editor/panels/display-settings.ts";
import { renderLabelList, selectLabel } from "../editor/panels/label-list.ts";
import { renderRegionList, setUpRegionList } from "../editor/panels/region-list.ts";
import { showRevisionDialog } from "../editor/panels/revision-dialog.ts";
import { getCommandButton, Toolbar } from "../editor/toolbar.ts";

const pageData = queryElement("#editor").dataset;
const context = new EditorContext();
const autosaveOptions: AutosaveOptions = {
  annotationsUrl: context.annotationsUrl,
  storagePrefix: `foodqc-draft:${pageData.api}:${pageData.user}:`,
  listener: { onStatus: showSaveStatus, onRepaired: showRepairedEdits, onRejected: reportRejectedEdits },
};
const toolbar = new Toolbar(context, {
  previous: () => navigateToAnnotation(context.annotation.previous),
  next: () => navigateToAnnotation(context.annotation.next),
  submit: () => submitAnnotation({ confirmEmpty: false }),
  nothing: () => submitAnnotation({ confirmEmpty: true }),
  reopen: () => postAnnotationAction("reopen", {}),
  history: showRevisions,
});
/** By annotation id. */
const prefetchedAnnotations = new Map<number, Promise<AnnotationDetail>>();
/** `currentQueue`, and the queues of other annotations and earlier visits that may have unsaved edits. */
let autosaveQueues = AutosaveQueue.recoverFromStorage(autosaveOptions);
let currentQueue: AutosaveQueue;
/** Identifies the latest call of `openAnnotation`, which supersedes the earlier ones. */
let latestNavigationId = 0;

function getAnnotationIdFromUrl(): number {
  return Number(location.pathname.match(/(\d+)\/$/)![1]);
}

function hasUnsavedEdits(): boolean {
  return autosaveQueues.some((queue) => queue.hasUnsavedEdits);
}

function showSaveStatus(message: string, badgeColour: BadgeColour): void {
  // "Saved" must hold for every queue.
  if (badgeColour === "green" && hasUnsavedEdits()) return;
  const badge = queryElement("#save-status");
  badge.textContent = message;
  badge.className = `badge bg-${badgeColour}-lt`;
}

function showRepairedEdits(queue: AutosaveQueue, edits: Edit[]): void {
  if (queue !== currentQueue || !edits.length) return;
  context.editHistory.updateRegions(edits);
  if (edits.every((edit) => !edit.outline)) showMessage("That shape has no area in the photo, so it was not kept.");
  else showMessage("That outline crossed itself or left the photo, and was repaired as shown.");
}

async function reportRejectedEdits({ annotationId }: AutosaveQueue, edits: Edit[], isLocked: boolean): Promise<void> {
  const historyNote = "Your edits are kept in their history.";
  if (annotationId !== getAnnotationIdFromUrl()) {
    showMessage(`Another photo's outlines were changed elsewhere. ${historyNote}`, {
      "Open that photo": () => openAnnotation(annotationId),
    });
    return;
  }
  await openAnnotation(annotationId);
  if (isLocked) {
    showPersistentMessage(`These outlines were submitted elsewhere. ${historyNote}`);
    return;
  }
  showMessage(`These outlines were changed in another tab, and that version is shown. ${historyNote}`, {
    "Add my edits": () => {
      if (context.annotation.id === annotationId) context.editHistory.applyEdits(edits);
    },
    "Leave them out": () => {},
  });
}

function fetchAnnotation(id: number): Promise<AnnotationDetail> {
  return requestWithRetry(`${context.annotationsUrl}${id}/?editing`, undefined, (reason) =>
    showMessage(`The photo cannot be opened yet: ${reason}.`),
  );
}

/** Save the pending edits of annotation `id` and return it. A prefetched copy is used only if there were none. */
async function loadAnnotation(id: number): Promise<AnnotationDetail> {
  const unsavedQueues = autosaveQueues.filter((queue) => queue.annotationId === id && queue.hasUnsavedEdits);
  await Promise.all(unsavedQueues.map((queue) => queue.flush()));
  const prefetchedAnnotation = unsavedQueues.length ? undefined : prefetchedAnnotations.get(id);
  return prefetchedAnnotation ?? fetchAnnotation(id);
}

function navigateToAnnotation(id: number | null): void {
  if (id === null) return;
  history.pushState(null, "", `../${id}/`);
  void openAnnotation(id);
}

/** Load and show annotation `id`. If it is unedited and a model has a prediction, that becomes its first draft. */
async function openAnnotation(id: number): Promise<void> {
  latestNavigationId++;
  const navigationId = latestNavigationId;
  if (id !== getAnnotationIdFromUrl()) history.pushState(null, "", `../${id}/`);
  toolbar.deactivateMode();
  let annotation = await loadAnnotation(id);
  const draftModelName = annotation.draft;
  if (draftModelName) {
    await requestWithRetry(`${context.annotationsUrl}${id}/draft/`, {});
    annotation = await fetchAnnotation(id);
  }
  if (navigationId !== latestNavigationId) return;

  showAnnotation(annotation);
  if (annotation.status === "returned") showPersistentMessage(`Returned: ${annotation.comment}`);
  if (draftModelName) showDraftMessage(draftModelName);
  prefetchedAnnotations.clear();
  context.map.once("rendercomplete", () => {
    if (navigationId !== latestNavigationId) return;
    pageData.shown = String(annotation.id);
    void prefetchNext(annotation);
  });
}

/** Replace the editor's state with `annotation`, a new autosave queue and an empty undo history. */
function showAnnotation(annotation: AnnotationDetail): void {
  if (context.annotation?.id !== annotation.id) context.map.showImage(annotation.photo);
  const queue = AutosaveQueue.createEmpty(autosaveOptions, annotation.id, annotation.revision);
  currentQueue = queue;
  autosaveQueues = [...autosaveQueues.filter((other) => other.hasUnsavedEdits), queue];
  context.annotation = annotation;
  context.setLabels(annotation.labels);
  context.editHistory = new EditHistory(annotation.regions, (edits) => queue.enqueue(edits));
  context.editHistory.onChange = (changedRegions) => {
    context.regionLayer.repaint(changedRegions);
    renderControls();
  };
  renderControls();
  context.regionLayer.repaint();
  renderLabelList(context);
  toolbar.activateMode();
}

function showDraftMessage(modelName: string): void {
  const { editHistory } = context;
  showMessage(`A draft by ${modelName}. Fix what is wrong, and submit to accept it.`, {
    OK: () => {},
    "Start empty": () => {
      if (context.editHistory !== editHistory) return;
      editHistory.applyEdits([...editHistory.regions.keys()].map(createDeleteEdit));
    },
  });
}

/** Prefetch the annotations after `annotation` and their images, and have the server queue their embeddings. */
async function prefetchNext(annotation: AnnotationDetail): Promise<void> {
  for (const id of new Set([annotation.next, annotation.next_to_do])) {
    if (id === null || autosaveQueues.some((queue) => queue.annotationId === id)) continue;
    const request = fetchAnnotation(id);
    prefetchedAnnotations.set(id, request);
    void request.then((nextAnnotation) => context.map.prefetchImage(nextAnnotation.photo));
  }
  // The queue position of a prefetched annotation may be stale, and this response has the current one.
  const prepareUrl = `${context.annotationsUrl}${annotation.id}/prepare/`;
  const state = await requestJson<AnnotationState>(prepareUrl, {}).catch(() => annotation);
  annotation.previous = state.previous;
  annotation.next = state.next;
  annotation.next_to_do = state.next_to_do;
  annotation.others_to_do = state.others_to_do;
  renderHeader();
}

/** Update everything that depends on the regions or the selection, except the region layer. */
function renderControls(): void {
  toolbar.selectMode.syncFeatures();
  toolbar.render();
  renderRegionList(context);
  renderHeader();
}

function renderHeader(): void {
  const { annotation, isEditable } = context;
  const hasRegions = context.editHistory.regions.size > 0;
  document.title = `${annotation.path} · FoodQC`;
  const imageLink = queryElement<HTMLAnchorElement>("#path");
  imageLink.textContent = annotation.path;
  imageLink.href = `${pageData.images}${annotation.image}/`;
  queryElement("#pending-count").textContent = `${annotation.others_to_do + Number(isEditable)} to do`;
  getCommandButton("previous").disabled = annotation.previous === null;
  getCommandButton("next").disabled = annotation.next === null;
  getCommandButton("submit").hidden = !isEditable || !hasRegions;
  getCommandButton("nothing").hidden = !isEditable || hasRegions;
  getCommandButton("reopen").hidden = isEditable;
  for (const button of queryElements<HTMLButtonElement>("[data-edits]")) button.disabled = !isEditable;
}

/** Save the pending edits, post `body` to the open annotation's `action`, and reload it. */
async function postAnnotationAction(action: "reopen" | "restore", body: object): Promise<void> {
  const { id } = context.annotation;
  const isSaved = await currentQueue.flush();
  if (!isSaved) return;
  await requestWithRetry(`${context.annotationsUrl}${id}/${action}/`, body);
  await openAnnotation(id);
}

async function showRevisions(): Promise<void> {
  await currentQueue.flush();
  await showRevisionDialog(context, (id) => postAnnotationAction("restore", { id } satisfies RestoreRequest));
}

/** Submit the open annotation and open the next pending one. `confirmEmpty` allows one without regions. */
async function submitAnnotation({ confirmEmpty }: { confirmEmpty: boolean }): Promise<void> {
  const { id } = context.annotation;
  const queue = currentQueue;
  toolbar.activateMode(); // Finishes the sketch.
  if (!context.isEditable) return;
  const isSaved = await queue.flush();
  if (!isSaved) return;
  const body: SubmitRequest = { revision: queue.revision, nothing_here: confirmEmpty };
  const state = await requestWithRetry<AnnotationState>(`${context.annotationsUrl}${id}/submit/`, body);
  clearMessages();
  if (state.next_to_do !== null) {
    navigateToAnnotation(state.next_to_do);
    return;
  }
  await openAnnotation(id);
  showMessage("Submitted. Your queue is empty.", {
    "Take another photo": () => queryElement<HTMLFormElement>("#begin").submit(),
    Finish: () => queryElement("#back").click(),
  });
}

async function createLabel(event: SubmitEvent): Promise<void> {
  event.preventDefault();
  const input = queryElement<HTMLInputElement>("#new-label");
  const label = await requestWithRetry<Label>(`${pageData.api}labels/`, { name: input.value } satisfies LabelRequest);
  input.value = "";
  input.blur();
  context.labels.set(label.id, label);
  prefetchedAnnotations.clear(); // Their label lists lack the new label.
  selectLabel(context, label);
}

queryElement<HTMLFormElement>("#add-label").onsubmit = createLabel;
setUpRegionList(context);
setUpDisplaySettings(context);
confirmBeforeUnload(() => toolbar.hasSketch || hasUnsavedEdits());
addEventListener("unhandledrejection", (event) => showMessage(event.reason.message));
addEventListener("popstate", () => openAnnotation(getAnnotationIdFromUrl()));
// Deactivating the mode finishes its sketch, which the autosave queue then writes to `localStorage`.
addEventListener("pagehide", () => toolbar.deactivateMode());
if (autosaveQueues.length) showMessage("Edits from an earlier visit had not been saved. They are being saved now.");
for (const queue of autosaveQueues) void queue.flush();
void openAnnotation(getAnnotationIdFromUrl());
