import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { type Answer, AnswerQueue } from "../src/ballot/answer-queue.ts";
import { BrowserEnvironment } from "./browser-environment.ts";

const STORAGE_KEY = "foodqc-ballot:7";
const FIRST_ANSWER: Answer = { code: "123", question: 1, value: 4.5 };
const SECOND_ANSWER: Answer = { code: "123", question: 2, value: 0 };

function createQueue(testContext: TestContext, storedAnswers?: Answer[]) {
  const browser = new BrowserEnvironment<Answer>(testContext);
  if (storedAnswers) localStorage.setItem(STORAGE_KEY, JSON.stringify(storedAnswers));
  const statuses: [message: string, isWarning: boolean][] = [];
  const queue = new AnswerQueue(STORAGE_KEY, (...status) => statuses.push(status));
  return { browser, queue, statuses };
}

function readStoredAnswers(): Answer[] | null {
  return JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "null");
}

test("an answer stays in storage until the server has responded", async (testContext) => {
  const { browser, queue } = createQueue(testContext);
  queue.enqueue(FIRST_ANSWER);
  assert.deepEqual(readStoredAnswers(), [FIRST_ANSWER]);
  await browser.sendResponse({});
  assert.equal(readStoredAnswers(), null);
});

test("answers are sent one at a time and in order", async (testContext) => {
  const { browser, queue } = createQueue(testContext);
  queue.enqueue(FIRST_ANSWER);
  queue.enqueue(SECOND_ANSWER);
  assert.equal(browser.requests.length, 1);
  await browser.sendResponse({});
  assert.deepEqual(
    browser.requests.map((request) => request.body),
    [FIRST_ANSWER, SECOND_ANSWER],
  );
  assert.deepEqual(readStoredAnswers(), [SECOND_ANSWER]);
});

test("the saved status is reported only after the last response", async (testContext) => {
  const { browser, statuses } = createQueue(testContext, [FIRST_ANSWER, SECOND_ANSWER]);
  await browser.sendResponse({});
  assert.equal(statuses.length, 0);
  await browser.sendResponse({});
  assert.deepEqual(statuses, [["All answers are saved.", false]]);
});

test("answers from an earlier visit are sent before new ones", async (testContext) => {
  const { browser, queue } = createQueue(testContext, [FIRST_ANSWER]);
  queue.enqueue(SECOND_ANSWER);
  await browser.sendResponse({});
  assert.deepEqual(
    browser.requests.map((request) => request.body),
    [FIRST_ANSWER, SECOND_ANSWER],
  );
});

test("an answer is sent again 2 seconds after a network error", async (testContext) => {
  const { browser } = createQueue(testContext, [FIRST_ANSWER]);
  await browser.failRequest();
  await browser.advanceTime(1999);
  assert.equal(browser.requests.length, 1);
  await browser.advanceTime(1);
  assert.deepEqual(browser.requests[1].body, FIRST_ANSWER);
});

test("a server error is reported with the number of stored answers", async (testContext) => {
  const { browser, statuses } = createQueue(testContext, [FIRST_ANSWER, SECOND_ANSWER]);
  await browser.sendResponse({}, 503);
  assert.deepEqual(statuses, [["No connection. You can continue. 2 answers are kept on this device.", true]]);
});

test("a rejected answer stays in storage and the server's reason is reported", async (testContext) => {
  const { browser, statuses } = createQueue(testContext, [FIRST_ANSWER]);
  await browser.sendResponse({ detail: "This panel is closed." }, 400);
  assert.deepEqual(statuses, [["This panel is closed. 1 answer is kept on this device.", true]]);
  assert.deepEqual(readStoredAnswers(), [FIRST_ANSWER]);
});
