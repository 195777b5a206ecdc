/** Test doubles for the browser APIs that the queues use: `fetch`, `localStorage`, cookies and timers. */
import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { setImmediate } from "node:timers/promises";

export const CSRF_TOKEN = "csrf-token";

interface RecordedRequest<Body> {
  url: string;
  body: Body;
  headers: Headers;
}

/** Resolve once pending promise callbacks, including those that read a response body, have run. */
export async function flushPromises(): Promise<void> {
  await setImmediate();
  await setImmediate();
}

/** Replaces the globals for one test. Each request stays pending until the test responds to it or fails it. */
export class BrowserEnvironment<Body> {
  readonly requests: RecordedRequest<Body>[] = [];
  private readonly pendingResponses: PromiseWithResolvers<Response>[] = [];
  private readonly testContext: TestContext;

  constructor(testContext: TestContext) {
    this.testContext = testContext;
    // Node's `sessionStorage` is an in-memory `Storage`. Its `localStorage` needs a file.
    sessionStorage.clear();
    Object.defineProperty(globalThis, "localStorage", { value: sessionStorage, configurable: true });
    Object.defineProperty(globalThis, "document", {
      value: { cookie: `foodqc_csrf=${CSRF_TOKEN}` },
      configurable: true,
    });
    testContext.mock.timers.enable({ apis: ["setTimeout"] });
    testContext.mock.method(globalThis, "fetch", (url: string, options: RequestInit) => {
      this.requests.push({ url, body: JSON.parse(options.body as string), headers: new Headers(options.headers) });
      const response = Promise.withResolvers<Response>();
      this.pendingResponses.push(response);
      return response.promise;
    });
  }

  /** Answer the oldest pending request. */
  async sendResponse(body: object, status = 200): Promise<void> {
    this.takePendingResponse().resolve(Response.json(body, { status }));
    await flushPromises();
  }

  /** Fail the oldest pending request with a network error. */
  async failRequest(): Promise<void> {
    this.takePendingResponse().reject(new TypeError("Failed to fetch"));
    await flushPromises();
  }

  async advanceTime(durationMs: number): Promise<void> {
    this.testContext.mock.timers.tick(durationMs);
    await flushPromises();
  }

  private takePendingResponse(): PromiseWithResolvers<Response> {
    const response = this.pendingResponses.shift();
    assert.ok(response, "No request is pending.");
    return response;
  }
}
