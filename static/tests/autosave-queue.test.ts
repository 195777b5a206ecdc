import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import type { Edit, SaveRequest, SaveResponse } from "../src/api/types.ts";
import { type AutosaveOptions, AutosaveQueue } from "../src/editor/autosave-queue.ts";
import { createDeleteEdit } from "../src/editor/edit-history.ts";
import { BrowserEnvironment, CSRF_TOKEN } from "./browser-environment.ts";

const STORAGE_PREFIX = "foodqc-draft:/api/studies/s/:1:";
const ANNOTATION_ID = 5;
const INITIAL_REVISION = 3;

/** Return an edit that sets region `uid` to a right triangle with legs of `sizePx`. */
function createEdit(uid: string, sizePx = 10): Edit {
  const ring = [
    [0, 0],
    [sizePx, 0],
    [0, sizePx],
  ];
  return { uid, label: 1, outline: [[ring]] };
}

function createResponse(overrides: Partial<SaveResponse> = {}): SaveResponse {
  return { revision: INITIAL_REVISION + 1, refused: "", repaired: [], ...overrides };
}

function createQueue(testContext: TestContext) {
  const browser = new BrowserEnvironment<SaveRequest>(testContext);
  const statuses: string[] = [];
  const repairedEdits: Edit[] = [];
  const rejections: { edits: Edit[]; isLocked: boolean }[] = [];
  const options: AutosaveOptions = {
    annotationsUrl: "/api/studies/s/annotations/",
    storagePrefix: STORAGE_PREFIX,
    listener: {
      onStatus: (message) => statuses.push(message),
      onRepaired: (_queue, edits) => repairedEdits.push(...edits),
      onRejected: (_queue, edits, isLocked) => rejections.push({ edits, isLocked }),
    },
  };
  const queue = AutosaveQueue.createEmpty(options, ANNOTATION_ID, INITIAL_REVISION);
  return { browser, options, queue, statuses, repairedEdits, rejections };
}

function readStoredStates(): unknown[] {
  return Object.keys(localStorage).map((key) => JSON.parse(localStorage[key]));
}

test("an edit is posted with its base revision and the CSRF token", (testContext) => {
  const { browser, queue } = createQueue(testContext);
  queue.enqueue([createEdit("a")]);
  const [{ url, body, headers }] = browser.requests;
  assert.equal(url, "/api/studies/s/annotations/5/save/");
  assert.equal(body.base, INITIAL_REVISION);
  assert.deepEqual(body.edits, [createEdit("a")]);
  assert.equal(headers.get("X-CSRFToken"), CSRF_TOKEN);
});

test("an edit stays in storage, in the released format, until the server has responded", async (testContext) => {
  const { browser, queue } = createQueue(testContext);
  queue.enqueue([createEdit("a")]);
  const batch = { token: browser.requests[0].body.token, edits: [createEdit("a")] };
  assert.deepEqual(readStoredStates(), [{ id: ANNOTATION_ID, revision: INITIAL_REVISION, queue: [batch] }]);
  await browser.sendResponse(createResponse());
  assert.deepEqual(readStoredStates(), []);
});

test("edits made during a request are merged into one batch on the new revision", async (testContext) => {
  const { browser, queue } = createQueue(testContext);
  queue.enqueue([createEdit("a")]);
  queue.enqueue([createEdit("b", 10), createEdit("c")]);
  queue.enqueue([createEdit("b", 20)]);
  assert.equal(browser.requests.length, 1);
  await browser.sendResponse(createResponse({ revision: 9 }));
  const [first, second] = browser.requests.map((request) => request.body);
  assert.deepEqual(second.edits, [createEdit("b", 20), createEdit("c")]);
  assert.equal(second.base, 9);
  assert.notEqual(second.token, first.token);
});

test("flush resolves and the saved status is reported only after the last batch", async (testContext) => {
  const { browser, queue, statuses } = createQueue(testContext);
  queue.enqueue([createEdit("a")]);
  queue.enqueue([createEdit("b")]);
  const flushResult = queue.flush();
  await browser.sendResponse(createResponse());
  assert.equal(statuses.at(-1), "Saving…");
  await browser.sendResponse(createResponse());
  assert.equal(statuses.at(-1), "Saved");
  assert.equal(await flushResult, true);
});

test("a batch is resent unchanged after a network error, even if more edits were made", async (testContext) => {
  const { browser, queue, statuses } = createQueue(testContext);
  queue.enqueue([createEdit("a")]);
  await browser.failRequest();
  assert.equal(statuses.at(-1), "Not saved yet: no connection. Kept in this browser.");
  queue.enqueue([createEdit("b")]);
  await browser.advanceTime(500);
  assert.deepEqual(browser.requests[1].body, browser.requests[0].body);
});

test("the retry delay after server errors grows to 3 seconds", async (testContext) => {
  const { browser, queue } = createQueue(testContext);
  queue.enqueue([createEdit("a")]);
  for (const [index, delayMs] of [500, 1000, 1500, 2000, 2500, 3000, 3000].entries()) {
    await browser.sendResponse({}, 502);
    await browser.advanceTime(delayMs - 1);
    assert.equal(browser.requests.length, index + 1);
    await browser.advanceTime(1);
    assert.equal(browser.requests.length, index + 2);
  }
});

test("the user is told to keep the tab open when storage is full", async (testContext) => {
  const { browser, queue, statuses } = createQueue(testContext);
  testContext.mock.method(Storage.prototype, "setItem", () => {
    throw new DOMException("Storage is full.", "QuotaExceededError");
  });
  queue.enqueue([createEdit("a")]);
  await browser.failRequest();
  assert.equal(statuses.at(-1), "Not saved yet: no connection. Keep this tab open.");
});

test("repairs are reported except for regions with a newer edit", async (testContext) => {
  const { browser, queue, repairedEdits } = createQueue(testContext);
  queue.enqueue([createEdit("a"), createEdit("b")]);
  queue.enqueue([createEdit("b", 20)]);
  await browser.sendResponse(createResponse({ repaired: [createEdit("a", 9), createEdit("b", 9)] }));
  assert.deepEqual(repairedEdits, [createEdit("a", 9)]);
});

for (const reason of ["stale", "locked"]) {
  test(`a ${reason} conflict reports the rejected edits and makes flush resolve to false`, async (testContext) => {
    const { browser, queue, rejections } = createQueue(testContext);
    queue.enqueue([createEdit("a")]);
    const flushResult = queue.flush();
    await browser.sendResponse(createResponse({ refused: reason }), 409);
    assert.equal(await flushResult, false);
    assert.deepEqual(rejections, [{ edits: [createEdit("a")], isLocked: reason === "locked" }]);
  });
}

test("batches after a conflict keep the old base revision and include the rejected edits", async (testContext) => {
  const { browser, queue, rejections } = createQueue(testContext);
  queue.enqueue([createEdit("a")]);
  queue.enqueue([createEdit("b")]);
  await browser.sendResponse(createResponse({ refused: "stale" }), 409);
  assert.equal(browser.requests[1].body.base, INITIAL_REVISION);
  assert.deepEqual(browser.requests[1].body.edits, [createEdit("a"), createEdit("b")]);
  await browser.sendResponse(createResponse({ refused: "stale" }), 409);
  assert.deepEqual(rejections, [{ edits: [createEdit("a"), createEdit("b")], isLocked: false }]);
});

test("an invalid batch stays unsaved and the server's reason is reported", async (testContext) => {
  const { browser, queue, statuses } = createQueue(testContext);
  queue.enqueue([createEdit("a")]);
  const flushResult = queue.flush();
  await browser.sendResponse({ edits: ["Too many vertices."] }, 400);
  assert.equal(await flushResult, false);
  assert.equal(statuses.at(-1), "Not saved: Too many vertices.");
  assert.equal(queue.hasUnsavedEdits, true);
  assert.equal(readStoredStates().length, 1);
});

test("a later edit replaces the invalid part of a batch", async (testContext) => {
  const { browser, queue } = createQueue(testContext);
  queue.enqueue([createEdit("a")]);
  queue.enqueue([createEdit("b")]);
  await browser.sendResponse({ detail: "Too many vertices." }, 400);
  queue.enqueue([createDeleteEdit("a")]);
  assert.deepEqual(browser.requests[1].body.edits, [createDeleteEdit("a"), createEdit("b")]);
});

test("a recovered queue resends its batch with the original token and then clears its key", async (testContext) => {
  const { browser, options } = createQueue(testContext);
  const batch = { token: "original", edits: [createEdit("a")] };
  localStorage.setItem(`${STORAGE_PREFIX}closed-tab`, JSON.stringify({ id: 8, revision: 2, queue: [batch] }));
  const [recoveredQueue] = AutosaveQueue.recoverFromStorage(options);
  void recoveredQueue.flush();
  assert.equal(browser.requests[0].url, "/api/studies/s/annotations/8/save/");
  assert.deepEqual(browser.requests[0].body, { base: 2, ...batch });
  await browser.sendResponse(createResponse());
  assert.deepEqual(readStoredStates(), []);
});

test("recovery ignores the queues of other users", (testContext) => {
  const { options } = createQueue(testContext);
  localStorage.setItem("foodqc-draft:/api/studies/s/:2:tab", JSON.stringify({ id: 8, revision: 2, queue: [] }));
  assert.deepEqual(AutosaveQueue.recoverFromStorage(options), []);
});

test("two queues of one annotation use separate storage keys", (testContext) => {
  const { options, queue } = createQueue(testContext);
  queue.enqueue([createEdit("a")]);
  AutosaveQueue.createEmpty(options, ANNOTATION_ID, INITIAL_REVISION).enqueue([createEdit("b")]);
  assert.equal(readStoredStates().length, 2);
});
