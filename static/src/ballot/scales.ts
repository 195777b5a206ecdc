/** Line scales and category scales. Neither shows a value until the assessor gives one. */
import { createElement } from "../dom.ts";

export interface Question {
  id: number;
  name: string;
  definition: string;
  low_anchor: string;
  high_anchor: string;
  scale: "line" | "category";
  minimum: number;
  maximum: number;
}

type AnswerListener<T> = (value: T) => void;

/** How far each key moves the mark, as a fraction of the line's length. */
const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -0.01,
  ArrowRight: 0.01,
  PageDown: -0.1,
  PageUp: 0.1,
  Home: -1,
  End: 1,
};

function createLineScale(
  question: Question,
  initialValue: number | null,
  onAnswer: AnswerListener<number>,
): HTMLElement {
  const { name, minimum, maximum } = question;
  const mark = createElement("span", { className: "line-mark", hidden: true });
  const scale = createElement("div", { className: "line-scale", tabIndex: 0, role: "slider", ariaLabel: name }, mark);
  scale.ariaValueMin = String(minimum);
  scale.ariaValueMax = String(maximum);
  scale.ariaValueNow = String(minimum);
  scale.ariaValueText = "Not marked";
  let fraction = 0.5;
  let fractionBeforeGesture: number | null = null;

  function getValue(): number {
    return Number((minimum + fraction * (maximum - minimum)).toPrecision(6));
  }

  function moveMark(newFraction: number): void {
    fraction = Math.round(Math.max(0, Math.min(1, newFraction)) * 1000) / 1000;
    scale.ariaValueNow = String(getValue());
    scale.ariaValueText = null;
    mark.hidden = false;
    mark.style.left = `${100 * fraction}%`;
  }

  function moveMarkToPointer(event: PointerEvent): void {
    moveMark((event.clientX - scale.getBoundingClientRect().left) / scale.offsetWidth);
  }

  if (initialValue !== null) moveMark((initialValue - minimum) / (maximum - minimum));

  scale.onpointerdown = (event) => {
    fractionBeforeGesture = mark.hidden ? null : fraction;
    scale.setPointerCapture(event.pointerId);
  };
  scale.onpointermove = (event) => {
    if (scale.hasPointerCapture(event.pointerId)) moveMarkToPointer(event);
  };
  // A touch that scrolls the page across the line ends in `pointercancel`, and must not change the mark.
  scale.onpointercancel = () => {
    if (fractionBeforeGesture === null) mark.hidden = true;
    else moveMark(fractionBeforeGesture);
  };
  scale.onpointerup = (event) => {
    if (!scale.hasPointerCapture(event.pointerId)) return;
    moveMarkToPointer(event);
    onAnswer(getValue());
  };
  scale.onkeydown = (event) => {
    const step = KEY_STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    moveMark(fraction + step);
    onAnswer(getValue());
  };
  return scale;
}

/** Return a row of buttons, one for each of `options`, of which at most one is pressed. */
export function createButtonGroup<T>(options: T[], initialOption: T | null, onAnswer: AnswerListener<T>): HTMLElement {
  const buttons = options.map((option) => {
    const ariaPressed = String(option === initialOption);
    const button = createElement("button", { className: "btn btn-lg", ariaPressed }, String(option));
    button.onclick = () => {
      for (const other of buttons) other.ariaPressed = String(other === button);
      onAnswer(option);
    };
    return button;
  });
  return createElement("div", { className: "scale-buttons" }, ...buttons);
}

function createCategoryScale(
  question: Question,
  initialValue: number | null,
  onAnswer: AnswerListener<number>,
): HTMLElement {
  const { minimum, maximum } = question;
  const categories = Array.from({ length: maximum - minimum + 1 }, (_, index) => minimum + index);
  return createButtonGroup(categories, initialValue, onAnswer);
}

/** Return the question's name, definition, scale and anchors. */
export function createQuestionCard(
  question: Question,
  initialValue: number | null,
  onAnswer: AnswerListener<number>,
): HTMLElement {
  const createScale = question.scale === "line" ? createLineScale : createCategoryScale;
  const anchors = [question.low_anchor, question.high_anchor].map((anchor) => createElement("span", {}, anchor));
  return createElement(
    "section",
    { className: "question", role: "group", ariaLabel: question.name },
    createElement("h2", { className: "h3 mb-0" }, question.name),
    createElement("p", { className: "text-secondary mb-1" }, question.definition),
    createElement(
      "div",
      { className: "ten-cm" },
      createScale(question, initialValue, onAnswer),
      createElement("div", { className: "anchors" }, ...anchors),
    ),
  );
}
