/** An assessor's ballot: confirm the blind code, answer, and continue. It works offline once it has loaded. */
import { type Answer, AnswerQueue } from "../ballot/answer-queue.ts";
import { createButtonGroup, createQuestionCard, type Question } from "../ballot/scales.ts";
import { confirmBeforeUnload, queryElement, queryElements, readEmbeddedJson } from "../dom.ts";

interface Serving {
  code: string;
  session: number;
  /** By question id. */
  scores: Record<number, number | null>;
  /** In a triangle test, whether this serving was selected as the odd one. Null until its triad is answered. */
  is_selected: boolean | null;
}

interface BallotData {
  servings: Serving[];
  questions: Question[];
  is_forced_choice: boolean;
}

const ballot = queryElement("#ballot");
const sessionSelect = queryElement<HTMLSelectElement>("#session");
const unansweredAlert = queryElement("#unanswered");
const { servings, questions, is_forced_choice: isForcedChoice } = readEmbeddedJson<BallotData>(ballot);
const answerQueue = new AnswerQueue(`foodqc-ballot:${ballot.dataset.assignment}`, showSaveStatus);

function showSaveStatus(message: string, isWarning: boolean): void {
  const status = queryElement("#status");
  status.textContent = message;
  status.className = isWarning ? "alert alert-warning m-0" : "text-secondary m-0";
}

function listSessionServings(session: number): Serving[] {
  return servings.filter((serving) => serving.session === session);
}

function listSessionCodes(session: number): string[] {
  return listSessionServings(session).map((serving) => serving.code);
}

function listUnansweredQuestions(serving: Serving): Question[] {
  return questions.filter((question) => !(question.id in serving.scores));
}

function isAnswered(serving: Serving): boolean {
  return isForcedChoice ? serving.is_selected !== null : !listUnansweredQuestions(serving).length;
}

/** Record `answer` in `servings`. An answer with an unknown code is ignored. */
function applyAnswer({ code, question, value }: Answer): void {
  const serving = servings.find((candidate) => candidate.code === code);
  if (!serving) return;
  if (isForcedChoice) {
    for (const other of listSessionServings(serving.session)) other.is_selected = other === serving;
  } else {
    serving.scores[question!] = value!;
  }
}

function submitAnswer(answer: Answer): void {
  applyAnswer(answer);
  answerQueue.enqueue(answer);
  unansweredAlert.hidden = true;
}

function showStep(name: "confirm" | "ask" | "done"): void {
  for (const section of queryElements("[data-step]")) section.hidden = section.dataset.step !== name;
  scrollTo(0, 0);
}

function showNextServing(): void {
  // The default is the latest session, because the servings of a missed session are no longer available.
  const latestSession = Math.max(...servings.map((serving) => serving.session));
  const session = Number(sessionSelect.value) || latestSession;
  const serving = listSessionServings(session).find((candidate) => !isAnswered(candidate));
  if (serving) showCodeConfirmation(serving);
  else showStep("done");
}

function showCodeConfirmation(serving: Serving): void {
  const codes = listSessionCodes(serving.session);
  const position = listSessionServings(serving.session).indexOf(serving) + 1;
  for (const title of queryElements("[data-title]")) {
    title.textContent = isForcedChoice ? `Cups ${codes.join(", ")}` : `Cup ${serving.code}`;
  }
  queryElement("#serving-position").textContent = isForcedChoice
    ? "Type the code on the first cup"
    : `Sample ${position} of ${codes.length}. Type the code on the cup`;
  const codeInput = queryElement<HTMLInputElement>("#code");
  codeInput.value = "";
  queryElement("#confirm").onsubmit = (event) => {
    event.preventDefault();
    const isCorrectCode = codeInput.value.trim() === serving.code;
    queryElement("#wrong-cup").hidden = isCorrectCode;
    if (isCorrectCode) showQuestions(serving);
  };
  showStep("confirm");
  codeInput.focus();
}

function createQuestionCards(serving: Serving): HTMLElement[] {
  if (isForcedChoice)
    return [createButtonGroup(listSessionCodes(serving.session), null, (code) => submitAnswer({ code }))];
  return questions.map((question) =>
    createQuestionCard(question, serving.scores[question.id] ?? null, (value) =>
      submitAnswer({ code: serving.code, question: question.id, value }),
    ),
  );
}

function showUnansweredAlert(serving: Serving): void {
  const names = listUnansweredQuestions(serving).map((question) => question.name);
  unansweredAlert.textContent = isForcedChoice
    ? "Choose a cup, even if it is a guess."
    : `Still to mark: ${names.join(", ")}`;
  unansweredAlert.hidden = false;
}

function showQuestions(serving: Serving): void {
  queryElement("#questions").replaceChildren(...createQuestionCards(serving));
  queryElement("#next").onclick = () => {
    if (isAnswered(serving)) showNextServing();
    else showUnansweredAlert(serving);
  };
  showStep("ask");
}

for (const answer of answerQueue.pendingAnswers) applyAnswer(answer);
sessionSelect.onchange = showNextServing;
confirmBeforeUnload(() => answerQueue.pendingAnswers.length > 0);
showNextServing();
