/** Sends an annotation's edits to the server in order, and keeps them in `localStorage` until it has stored them. */
import { isConflict } from "../api/client.ts";
import { requestWithRetry } from "../api/retry.ts";
import type { Edit, SaveRequest, SaveResponse } from "../api/types.ts";
import { createRandomId } from "../random-id.ts";

/** `token` is an idempotency key: the server applies it once, so a batch whose response was lost can be resent. */
interface Batch {
  token: string;
  edits: Edit[];
}

/** The value in `localStorage`. Released versions wrote these keys, so they must not change. */
interface StoredState {
  /** The annotation's id. */
  id: number;
  /** The server revision that the first batch is based on. */
  revision: number;
  queue: Batch[];
}

export type BadgeColour = "green" | "secondary" | "red";

export interface AutosaveListener {
  onStatus(message: string, badgeColour: BadgeColour): void;
  /** Called after each saved batch with the geometry that the server changed, which may be none. */
  onRepaired(queue: AutosaveQueue, edits: Edit[]): void;
  /** The server recorded `edits` in the history without applying them. The annotation is locked or has changed. */
  onRejected(queue: AutosaveQueue, edits: Edit[], isLocked: boolean): void;
}

export interface AutosaveOptions {
  /** The URL of the study's annotations, with a trailing slash. */
  annotationsUrl: string;
  /** The prefix of this user's and this study's keys in `localStorage`. */
  storagePrefix: string;
  listener: AutosaveListener;
}

/** Return the last edit of each region. */
function mergeEdits(...editLists: Edit[][]): Edit[] {
  return [...new Map(editLists.flat().map((edit) => [edit.uid, edit])).values()];
}

function createBatch(...editLists: Edit[][]): Batch {
  return { token: createRandomId(), edits: mergeEdits(...editLists) };
}

export class AutosaveQueue {
  private readonly options: AutosaveOptions;
  private readonly storageKey: string;
  private readonly state: StoredState;
  private pendingFlush?: Promise<boolean>;
  private inFlightBatch?: Batch;
  /** Included in every later batch, so that the newest history entry contains all of them. */
  private rejectedEdits: Edit[] = [];
  private isStoredLocally = true;

  private constructor(options: AutosaveOptions, storageKey: string, state: StoredState) {
    this.options = options;
    this.storageKey = storageKey;
    this.state = state;
  }

  /** Return an empty queue with its own storage key, so that two tabs do not overwrite each other's edits. */
  static createEmpty(options: AutosaveOptions, annotationId: number, revision: number): AutosaveQueue {
    return new AutosaveQueue(options, options.storagePrefix + createRandomId(), {
      id: annotationId,
      revision,
      queue: [],
    });
  }

  /** Return the queues that closed or crashed tabs left in `localStorage`. */
  static recoverFromStorage(options: AutosaveOptions): AutosaveQueue[] {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(options.storagePrefix));
    return keys.map((key) => new AutosaveQueue(options, key, JSON.parse(localStorage[key])));
  }

  get annotationId(): number {
    return this.state.id;
  }

  /** The latest server revision that this queue knows. */
  get revision(): number {
    return this.state.revision;
  }

  get hasUnsavedEdits(): boolean {
    return this.state.queue.length > 0;
  }

  /** Store `edits` locally and start sending them. They are merged into the last batch unless that is in flight. */
  enqueue(edits: Edit[]): void {
    const { queue } = this.state;
    const unsentBatch = queue.at(-1) === this.inFlightBatch ? undefined : queue.pop();
    queue.push(createBatch(this.rejectedEdits, unsentBatch?.edits ?? [], edits));
    this.writeToStorage();
    void this.flush();
  }

  /** Send every batch, and resolve to whether the server applied them all. Concurrent calls share one promise. */
  flush(): Promise<boolean> {
    this.pendingFlush ??= this.sendBatches().finally(() => {
      this.pendingFlush = undefined;
    });
    return this.pendingFlush;
  }

  private writeToStorage(): void {
    try {
      if (this.hasUnsavedEdits) localStorage.setItem(this.storageKey, JSON.stringify(this.state));
      else localStorage.removeItem(this.storageKey);
      this.isStoredLocally = true;
    } catch {
      this.isStoredLocally = false;
    }
  }

  private async sendBatches(): Promise<boolean> {
    const { listener } = this.options;
    let rejectionReason = "";
    while (this.hasUnsavedEdits) {
      this.inFlightBatch = this.state.queue[0];
      listener.onStatus("Saving…", "secondary");
      try {
        this.handleSuccess(await this.postBatch(this.inFlightBatch));
      } catch (error) {
        if (!isConflict(error)) {
          this.handleFailure(error as Error);
          return false;
        }
        rejectionReason = (error.body as SaveResponse).refused;
        this.handleConflict();
      }
      this.writeToStorage();
    }
    this.inFlightBatch = undefined;
    listener.onStatus("Saved", "green");
    if (rejectionReason) listener.onRejected(this, this.rejectedEdits, rejectionReason === "locked");
    return !rejectionReason;
  }

  private postBatch(batch: Batch): Promise<SaveResponse> {
    const { annotationsUrl, listener } = this.options;
    const body: SaveRequest = { base: this.revision, ...batch };
    return requestWithRetry(`${annotationsUrl}${this.annotationId}/save/`, body, (reason) => {
      const advice = this.isStoredLocally ? "Kept in this browser." : "Keep this tab open.";
      listener.onStatus(`Not saved yet: ${reason}. ${advice}`, "red");
    });
  }

  private handleSuccess(response: SaveResponse): void {
    const { state } = this;
    state.revision = response.revision;
    state.queue.shift();
    // A repair must not overwrite a newer edit of the same region.
    const pendingUids = new Set(state.queue.flatMap((batch) => batch.edits.map((edit) => edit.uid)));
    const repairedEdits = response.repaired.filter((edit) => !pendingUids.has(edit.uid));
    this.options.listener.onRepaired(this, repairedEdits);
  }

  private handleConflict(): void {
    const { state } = this;
    const rejectedBatch = state.queue.shift()!;
    this.rejectedEdits = mergeEdits(this.rejectedEdits, rejectedBatch.edits);
    state.queue = state.queue.map((batch) => createBatch(this.rejectedEdits, batch.edits));
  }

  /** The server applied nothing, so all batches become one that a later edit, such as an undo, can correct. */
  private handleFailure(error: Error): void {
    this.state.queue = [createBatch(...this.state.queue.map((batch) => batch.edits))];
    this.inFlightBatch = undefined;
    this.options.listener.onStatus(`Not saved: ${error.message}`, "red");
  }
}
