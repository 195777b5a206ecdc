/** Requests that are retried after a network error, a server error or an expired session. */
import { sleep } from "../sleep.ts";
import { ApiError, requestJson } from "./client.ts";
import { promptSignIn } from "./sign-in.ts";

const RETRY_DELAY_STEP_MS = 500;
const MAX_RETRY_DELAY_MS = 3000;

export type RetryListener = (reason: "signed out" | "no connection") => void;

/** Call `requestJson` until it succeeds or fails permanently. `onRetry` is called before each wait. */
export async function requestWithRetry<T>(url: string, body?: object, onRetry?: RetryListener): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await requestJson<T>(url, body);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.isSignedOut) {
        onRetry?.("signed out");
        await promptSignIn();
      } else if (error.isRetryable) {
        onRetry?.("no connection");
        await sleep(Math.min(RETRY_DELAY_STEP_MS * attempt, MAX_RETRY_DELAY_MS));
      } else {
        throw error;
      }
    }
  }
}
