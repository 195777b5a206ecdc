/** The regions of the open annotation, with selection, undo and redo. */
import type { Edit, Region } from "../api/types.ts";

export function createDeleteEdit(uid: string): Edit {
  return { uid, outline: null };
}

export class EditHistory {
  /** By uid. */
  readonly regions: Map<string, Region>;
  selectedUids = new Set<string>();
  /** Called with the old and the new version of every region that must be repainted. */
  onChange: (changedRegions: Region[]) => void = () => {};
  private readonly saveEdits: (edits: Edit[]) => void;
  private readonly undoStack: Edit[][] = [];
  private redoStack: Edit[][] = [];

  /** `saveEdits` is called for every applied, undone and redone step. */
  constructor(regions: Region[], saveEdits: (edits: Edit[]) => void) {
    this.regions = new Map(regions.map((region) => [region.uid, region]));
    this.saveEdits = saveEdits;
  }

  get canUndo(): boolean {
    return this.undoStack.length > 0;
  }

  get canRedo(): boolean {
    return this.redoStack.length > 0;
  }

  get selectedRegions(): Region[] {
    return [...this.selectedUids].map((uid) => this.regions.get(uid)!);
  }

  setSelection(uids: string[]): void {
    const previousRegions = this.selectedRegions;
    this.selectedUids = new Set(uids);
    this.onChange([...previousRegions, ...this.selectedRegions]);
  }

  /** Apply and save the user's `edits` as one undoable step. */
  applyEdits(edits: Edit[]): void {
    if (!edits.length) return;
    this.redoStack = [];
    this.applyStep(edits, this.undoStack);
  }

  undo(): void {
    if (this.canUndo) this.applyStep(this.undoStack.pop()!, this.redoStack);
  }

  redo(): void {
    if (this.canRedo) this.applyStep(this.redoStack.pop()!, this.undoStack);
  }

  /** Apply `edits` without saving them or adding an undo step, as for geometry that the server repaired. */
  updateRegions(edits: Edit[]): void {
    const changedRegions = edits.flatMap(({ uid }) => this.regions.get(uid) ?? []);
    for (const edit of edits) {
      if (edit.outline) {
        this.regions.set(edit.uid, edit as Region);
        changedRegions.push(edit as Region);
      } else {
        this.regions.delete(edit.uid);
        this.selectedUids.delete(edit.uid);
      }
    }
    this.onChange(changedRegions);
  }

  /** Push the inverse of `edits` onto `inverseStack`, then save and apply them. */
  private applyStep(edits: Edit[], inverseStack: Edit[][]): void {
    inverseStack.push(edits.map(({ uid }) => this.regions.get(uid) ?? createDeleteEdit(uid)));
    this.saveEdits(edits);
    this.updateRegions(edits);
  }
}
