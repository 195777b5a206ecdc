/** The upload page: sends each file in its own request, several concurrently, and then opens the import preview. */
import type { Upload } from "../api/types.ts";
import { confirmBeforeUnload, createElement, queryElement, queryElements } from "../dom.ts";
import { listDroppedFiles, listInputFiles, type SelectedFile } from "../upload/files.ts";
import { postFormData } from "../upload/request.ts";

const WORKER_COUNT = 4;

const dropzone = queryElement("#dropzone");
const progressBar = queryElement<HTMLProgressElement>("#upload-progress progress");
const status = queryElement("#upload-status");
const errorList = queryElement("#upload-failures");
const retryButton = queryElement("#upload-retry");
const continueLink = queryElement<HTMLAnchorElement>("#upload-continue");
/** Created with the first files. Retried and later files are added to it. */
let upload: Upload | undefined;
let failedFiles: SelectedFile[] = [];
let isUploading = false;

function showError(message: string): void {
  errorList.append(createElement("li", {}, message));
}

async function uploadFile(uploadId: number, { file, path }: SelectedFile): Promise<void> {
  const maxBytes = Number(/\.zip$/i.test(path) ? dropzone.dataset.zipLimit : dropzone.dataset.fileLimit);
  if (file.size > maxBytes) throw new Error(`It is larger than the limit of ${maxBytes / 2 ** 20} MB.`);
  const body = new FormData();
  body.set("path", path);
  body.set("file", file, "upload");
  let reportedBytes = 0;
  await postFormData(`${dropzone.dataset.api}${uploadId}/files/`, body, (sentBytes) => {
    progressBar.value += sentBytes - reportedBytes;
    reportedBytes = sentBytes;
  });
}

/** Upload `files` with `WORKER_COUNT` concurrent requests, and add those that fail to `failedFiles`. */
async function uploadConcurrently(uploadId: number, files: SelectedFile[]): Promise<void> {
  const sharedIterator = files.values();
  let uploadedCount = 0;

  async function runUploadWorker(): Promise<void> {
    for (const selectedFile of sharedIterator) {
      try {
        await uploadFile(uploadId, selectedFile);
        uploadedCount++;
      } catch (error) {
        failedFiles.push(selectedFile);
        showError(`${selectedFile.path}: ${(error as Error).message}`);
      }
      status.textContent = `Sent ${uploadedCount} of ${files.length} files`;
    }
  }

  await Promise.all(Array.from({ length: WORKER_COUNT }, runUploadWorker));
}

function resetProgress(files: SelectedFile[]): void {
  errorList.replaceChildren();
  queryElement("#upload-progress").hidden = false;
  retryButton.hidden = true;
  continueLink.hidden = true;
  // The sum starts at 1 because `max` must be positive.
  progressBar.max = files.reduce((sum, { file }) => sum + file.size, 1);
  progressBar.value = 0;
  status.textContent = `Sending ${files.length} files`;
}

/** Open the preview if every file arrived. Otherwise offer to retry, or to continue without the failed files. */
function showOutcome(): void {
  const isComplete = failedFiles.length === 0;
  retryButton.hidden = isComplete;
  if (!upload) return;
  continueLink.href = upload.review_url + location.search;
  continueLink.hidden = isComplete;
  if (isComplete) location.href = continueLink.href;
}

async function uploadFiles(files: SelectedFile[]): Promise<void> {
  if (isUploading || !files.length) return;
  isUploading = true;
  failedFiles = [];
  resetProgress(files);
  try {
    upload ??= await postFormData<Upload>(dropzone.dataset.api!, null);
    await uploadConcurrently(upload.id, files);
  } catch (error) {
    failedFiles = files;
    showError((error as Error).message);
  }
  isUploading = false;
  showOutcome();
}

for (const input of queryElements<HTMLInputElement>("input[type=file]", dropzone)) {
  input.addEventListener("change", () => uploadFiles(listInputFiles(input)));
}
for (const button of queryElements("[data-opens]", dropzone)) {
  button.addEventListener("click", () => queryElement(button.dataset.opens!).click());
}
retryButton.addEventListener("click", () => uploadFiles(failedFiles));
confirmBeforeUnload(() => isUploading);
addEventListener("dragleave", () => dropzone.classList.remove("over"));
addEventListener("dragover", (event) => {
  event.preventDefault();
  dropzone.classList.add("over");
});
addEventListener("drop", async (event) => {
  event.preventDefault();
  dropzone.classList.remove("over");
  await uploadFiles(await listDroppedFiles(event.dataTransfer!));
});
