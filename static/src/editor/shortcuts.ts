/** The editor's keyboard shortcuts. */
import { isDialogOpen } from "../dom.ts";
import type { EditorContext } from "./context.ts";
import { LABEL_KEYS, selectLabel } from "./panels/label-list.ts";

/** The values are the `data-command` attributes of the toolbar's buttons. */
const COMMANDS_BY_SHORTCUT: Record<string, string> = {
  v: "select",
  n: "polygon",
  p: "polygon",
  f: "freehand",
  a: "assist",
  c: "cut",
  s: "split",
  m: "merge",
  h: "hide",
  o: "fit",
  enter: "finish",
  escape: "cancel",
  delete: "delete",
  backspace: "delete",
  "?": "help",
  arrowleft: "previous",
  arrowright: "next",
  "ctrl+z": "undo",
  "ctrl+y": "redo",
  "ctrl+shift+z": "redo",
  "ctrl+enter": "submit",
};

/** Return whether the focused control, an open dialog or the browser should handle `event`. */
function isHandledElsewhere(event: KeyboardEvent): boolean {
  const target = event.target as HTMLElement;
  const activatesButton = ["Enter", " "].includes(event.key) && !event.ctrlKey && target.matches("a, .btn, summary");
  const movesSlider = event.key.startsWith("Arrow") && target.matches("input");
  return (
    activatesButton || movesSlider || event.altKey || target.matches("input[type=text], textarea") || isDialogOpen()
  );
}

/** Return the key with its modifiers, such as "ctrl+shift+z". Meta counts as Ctrl, and Shift alone is ignored. */
function getShortcut(event: KeyboardEvent): string {
  const key = event.key.toLowerCase();
  if (!event.ctrlKey && !event.metaKey) return key;
  return event.shiftKey ? `ctrl+shift+${key}` : `ctrl+${key}`;
}

export function setUpShortcuts(context: EditorContext, runCommand: (name: string) => void): void {
  addEventListener("keydown", (event) => {
    if (isHandledElsewhere(event)) return;
    const shortcut = getShortcut(event);
    const command = COMMANDS_BY_SHORTCUT[shortcut];
    const label = context.availableLabels[LABEL_KEYS.indexOf(shortcut)];
    if (command) runCommand(command);
    else if (label) selectLabel(context, label);
    else if (event.key === " ") context.isPanning = true;
    else return;
    event.preventDefault();
  });
  addEventListener("keyup", (event) => {
    if (event.key === " ") context.isPanning = false;
  });
  addEventListener("blur", () => {
    context.isPanning = false;
  });
}
