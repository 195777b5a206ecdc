/** Sends an assessor's answers in order, and keeps each one in `localStorage` until the server has stored it. */
import { ApiError, requestJson } from "../api/client.ts";
import { sleep } from "../sleep.ts";

const RETRY_DELAY_MS = 2000;

/** An answer about the serving with blind code `code`. A triangle test's answer has no `question` or `value`. */
export interface Answer {
  code: string;
  question?: number;
  value?: number;
}

export type StatusListener = (message: string, isWarning: boolean) => void;

export class AnswerQueue {
  readonly pendingAnswers: Answer[];
  private readonly storageKey: string;
  private readonly onStatus: StatusListener;
  private isSending = false;

  /** Load the answers that an earlier visit left under `storageKey`, and start sending them. */
  constructor(storageKey: string, onStatus: StatusListener) {
    this.storageKey = storageKey;
    this.onStatus = onStatus;
    this.pendingAnswers = JSON.parse(localStorage.getItem(storageKey) ?? "[]");
    void this.sendPendingAnswers();
  }

  enqueue(answer: Answer): void {
    this.pendingAnswers.push(answer);
    this.writeToStorage();
    void this.sendPendingAnswers();
  }

  private writeToStorage(): void {
    if (this.pendingAnswers.length) localStorage.setItem(this.storageKey, JSON.stringify(this.pendingAnswers));
    else localStorage.removeItem(this.storageKey);
  }

  private async sendPendingAnswers(): Promise<void> {
    if (this.isSending) return;
    this.isSending = true;
    while (this.pendingAnswers.length) {
      try {
        await requestJson("answer/", this.pendingAnswers[0]);
        this.pendingAnswers.shift();
        this.writeToStorage();
      } catch (error) {
        this.reportFailure(error);
        await sleep(RETRY_DELAY_MS);
      }
    }
    this.isSending = false;
    this.onStatus("All answers are saved.", false);
  }

  private reportFailure(error: unknown): void {
    const reason = error instanceof ApiError && !error.isRetryable ? error.message : "No connection. You can continue.";
    const count = this.pendingAnswers.length;
    this.onStatus(`${reason} ${count} ${count > 1 ? "answers are" : "answer is"} kept on this device.`, true);
  }
}
