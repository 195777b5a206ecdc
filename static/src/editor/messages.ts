/** Messages that are shown over the image. */
import { createElement, queryElement } from "../dom.ts";

const MESSAGE_TIMEOUT_MS = 7000;

/**
 * Show `text`, replacing an identical message. `actions` maps button labels to handlers.
 * A message with actions stays until one is chosen, and any other is removed after a timeout.
 */
export function showMessage(text: string, actions: Record<string, () => void> = {}): void {
  const container = queryElement("#notices");
  const message = createElement("div", { className: "alert alert-warning" }, text);
  for (const [label, runAction] of Object.entries(actions)) {
    const button = createElement("button", { className: "btn btn-sm ms-2" }, label);
    button.onclick = () => {
      message.remove();
      runAction();
    };
    message.append(button);
  }
  const duplicate = [...container.children].find((child) => child.textContent === message.textContent);
  duplicate?.remove();
  container.append(message);
  if (!Object.keys(actions).length) setTimeout(() => message.remove(), MESSAGE_TIMEOUT_MS);
}

/** Show `text` until the user dismisses it. */
export function showPersistentMessage(text: string): void {
  showMessage(text, { OK: () => {} });
}

export function clearMessages(): void {
  queryElement("#notices").replaceChildren();
}
