/** The editor's modes and commands. A toolbar button and its shortcut run the same command. */
import { queryElement, queryElements } from "../dom.ts";
import type { EditorContext } from "./context.ts";
import { createDeleteEdit } from "./edit-history.ts";
import { applyGeometryOperation } from "./geometry-operations.ts";
import { AssistMode } from "./modes/assist.ts";
import type { Mode } from "./modes/mode.ts";
import { SelectMode } from "./modes/select.ts";
import { StrokeMode } from "./modes/stroke.ts";
import { setUpShortcuts } from "./shortcuts.ts";

/** Handlers by the `data-command` attribute of their button. */
export type Commands = Record<string, () => unknown>;

const FINISH_HINT = "Enter or a double-click finishes, and Esc cancels.";
/** The modes that create regions, and so need a current label. */
const CREATION_MODE_NAMES = ["polygon", "freehand", "assist"];

function createStrokeModes(context: EditorContext): Record<string, Mode> {
  const addPolygon = (ring: number[][]) => context.addRegion([[ring]]);
  return {
    polygon: new StrokeMode(context, {
      hint: `Click along the boundary; Shift+drag draws freehand. ${FINISH_HINT}`,
      onFinish: addPolygon,
    }),
    freehand: new StrokeMode(context, {
      hint: "Drag along the boundary. Hold Space to pan.",
      isFreehand: true,
      onFinish: addPolygon,
    }),
    cut: new StrokeMode(context, {
      hint: `Outline the part to remove. ${FINISH_HINT}`,
      onFinish: (points) => applyGeometryOperation(context, "cut", points),
    }),
    split: new StrokeMode(context, {
      hint: `Draw a line across a region. ${FINISH_HINT}`,
      isLine: true,
      onFinish: (points) => applyGeometryOperation(context, "split", points),
    }),
  };
}

export function getCommandButton(name: string): HTMLButtonElement {
  return queryElement(`[data-command=${name}]`);
}

export class Toolbar {
  readonly selectMode: SelectMode;
  private readonly assistMode: AssistMode;
  private readonly context: EditorContext;
  private readonly modes: Record<string, Mode>;
  private readonly commands: Commands;
  private modeName = "select";

  /** `pageCommands` are the commands that act on the annotation as a whole, such as `submit`. */
  constructor(context: EditorContext, pageCommands: Commands) {
    this.context = context;
    // The order of construction determines the order of the map's layers and interactions.
    this.selectMode = new SelectMode(context);
    const strokeModes = createStrokeModes(context);
    this.assistMode = new AssistMode(context);
    this.modes = { select: this.selectMode, ...strokeModes, assist: this.assistMode };
    this.commands = { ...this.createCommands(), ...pageCommands };
    for (const [name, mode] of Object.entries(this.modes)) {
      mode.setActive(false);
      this.commands[name] = () => this.activateMode(name);
    }
    for (const button of queryElements("[data-command]")) {
      button.onclick = (event) => {
        // After a pointer click, a focused button would also receive the Enter that finishes a sketch.
        if (event.detail) button.blur();
        this.runCommand(button.dataset.command!);
      };
    }
    setUpShortcuts(context, (name) => this.runCommand(name));
  }

  get hasSketch(): boolean {
    return Boolean(this.mode.hasSketch);
  }

  private get mode(): Mode {
    return this.modes[this.modeName];
  }

  /** Finish the current sketch if it has enough points, and activate the mode `name`, by default the current one. */
  activateMode(name = this.modeName): void {
    if (CREATION_MODE_NAMES.includes(name)) {
      if (this.context.currentLabelId === undefined) {
        queryElement("#new-label").focus();
        return;
      }
      this.context.editHistory.setSelection([]);
    }
    this.deactivateMode();
    this.modeName = name;
    this.mode.setActive(true);
    this.render();
  }

  /** Finish the current sketch if it has enough points, and ignore the pointer until `activateMode` is called. */
  deactivateMode(): void {
    this.mode.setActive(false);
  }

  render(): void {
    const { editHistory, isEditable, regionLayer } = this.context;
    const pressedStates: Record<string, boolean> = {
      [this.modeName]: true,
      erase: this.selectMode.isRemovingVertices,
      exclude: this.assistMode.isExcluding,
      hide: !regionLayer.getVisible(),
    };
    for (const button of queryElements("[data-command][aria-pressed]")) {
      button.ariaPressed = String(pressedStates[button.dataset.command!] ?? false);
    }
    for (const element of queryElements("[data-modes]")) {
      element.hidden = !element.dataset.modes!.includes(this.modeName);
    }
    getCommandButton("undo").disabled = !editHistory.canUndo;
    getCommandButton("redo").disabled = !editHistory.canRedo;
    queryElement("#hint").textContent = isEditable
      ? this.mode.hint
      : "Submitted outlines are locked. Reopen them to make changes.";
    queryElement("#viewer").classList.toggle("drawing", this.modeName !== "select");
  }

  private createCommands(): Commands {
    const { context, selectMode, assistMode } = this;
    const requireEditable = (command: () => unknown) => () => {
      if (context.isEditable) command();
    };
    return {
      finish: () => this.mode.finishSketch?.(),
      cancel: () => this.cancelCurrentAction(),
      delete: requireEditable(() => this.deletePointOrSelection()),
      undo: requireEditable(() => this.undoPointOrEdit()),
      redo: requireEditable(() => context.editHistory.redo()),
      merge: requireEditable(() => applyGeometryOperation(context, "merge")),
      erase: () => {
        selectMode.isRemovingVertices = !selectMode.isRemovingVertices;
      },
      exclude: () => {
        assistMode.isExcluding = !assistMode.isExcluding;
      },
      hide: () => this.toggleRegionVisibility(),
      fit: () => context.map.zoomToFit(),
      help: () => queryElement<HTMLDialogElement>("#help").showModal(),
    };
  }

  private runCommand(name: string): void {
    this.commands[name]();
    this.render();
  }

  /** Discard the sketch. Without one, clear the selection. Without either, return to the select mode. */
  private cancelCurrentAction(): void {
    const { editHistory } = this.context;
    if (this.mode.cancelSketch?.()) return;
    if (editHistory.selectedUids.size) editHistory.setSelection([]);
    else this.activateMode("select");
  }

  private deletePointOrSelection(): void {
    const { editHistory } = this.context;
    if (this.mode.removeLastPoint?.()) return;
    editHistory.applyEdits([...editHistory.selectedUids].map(createDeleteEdit));
  }

  private undoPointOrEdit(): void {
    if (this.mode.removeLastPoint?.()) return;
    this.context.editHistory.undo();
  }

  private toggleRegionVisibility(): void {
    const isVisible = !this.context.regionLayer.getVisible();
    this.selectMode.layer.setVisible(isVisible);
    this.context.regionLayer.setVisible(isVisible);
  }
}
