/** Cutting holes in regions, splitting them and merging them. The server computes the geometry. */
import { requestWithRetry } from "../api/retry.ts";
import type { Edit, MultiPolygonCoordinates, Region } from "../api/types.ts";
import { createRandomId } from "../random-id.ts";
import type { EditorContext } from "./context.ts";
import { showMessage } from "./messages.ts";

export type GeometryOperation = "cut" | "split" | "merge";

/** Return the selected regions. Without any, return the region under the stroke's centre or one of its edges. */
function findTargetRegions(context: EditorContext, stroke: number[][]): Region[] {
  if (context.editHistory.selectedUids.size) return context.editHistory.selectedRegions;
  const midpoints = stroke.slice(1).map(([x, y], index) => [(x + stroke[index][0]) / 2, (y + stroke[index][1]) / 2]);
  const centre = [0, 1].map((axis) => midpoints.reduce((sum, point) => sum + point[axis], 0) / midpoints.length);
  return [centre, ...midpoints].flatMap((point) => context.regionLayer.findRegionAt(point) ?? []).slice(0, 1);
}

/** Return the edits that replace `region` with `pieces`. The first piece keeps the uid, and no pieces deletes it. */
function createReplacementEdits({ uid, label }: Region, pieces: MultiPolygonCoordinates[]): Edit[] {
  const additions = pieces.slice(1).map((outline) => ({ uid: createRandomId(), label, outline }));
  return [{ uid, label, outline: pieces[0] ?? null }, ...additions];
}

/** Apply `operation` as one undoable step. `stroke` is the hole or the splitting line, in image pixels. */
export async function applyGeometryOperation(
  context: EditorContext,
  operation: GeometryOperation,
  stroke: number[][] = [],
): Promise<void> {
  const { editHistory } = context;
  const regions = operation === "merge" ? editHistory.selectedRegions : findTargetRegions(context, stroke);
  if (operation === "merge" && regions.length < 2) return showMessage("Select two or more regions with Shift first.");
  if (!regions.length) return showMessage("Draw over a region, or select one first.");

  const piecesByRegion = await requestWithRetry<MultiPolygonCoordinates[][]>(
    `${context.annotationsUrl}geometry/`,
    { operation, stroke, outlines: regions.map((region) => region.outline) },
    () => showMessage(`The ${operation} will be made when the connection is back.`),
  );
  if (regions.some((region) => editHistory.regions.get(region.uid) !== region)) {
    return showMessage(`The region changed meanwhile, so the ${operation} was not made.`);
  }
  if (operation === "split" && piecesByRegion.every((pieces) => pieces.length < 2)) {
    return showMessage("The line must cross the region from side to side.");
  }
  editHistory.applyEdits(regions.flatMap((region, index) => createReplacementEdits(region, piecesByRegion[index])));
}
