/** The state that the editor's modes and panels share. */
import { isEditableStatus } from "../api/annotations.ts";
import type { AnnotationDetail, Label, MultiPolygonCoordinates, Region } from "../api/types.ts";
import { queryElement } from "../dom.ts";
import { createRandomId } from "../random-id.ts";
import { ImageMap } from "../viewer/image-map.ts";
import { RegionLayer } from "../viewer/region-layer.ts";
import { EditHistory } from "./edit-history.ts";
import { formatArea, formatPerimeter, type PolygonalGeometry } from "./measurements.ts";

export class EditorContext {
  readonly annotationsUrl = `${queryElement("#editor").dataset.api}annotations/`;
  readonly map = new ImageMap(queryElement("#viewer"));
  readonly regionLayer = new RegionLayer(
    () => this.editHistory.regions.values(),
    (region) => this.getRegionColour(region),
  );
  /** Undefined until the first annotation has loaded. */
  annotation!: AnnotationDetail;
  editHistory = new EditHistory([], () => {});
  /** By id. */
  labels = new Map<number, Label>();
  readonly hiddenLabelIds = new Set<number>();
  /** The label that new regions get. */
  currentLabelId?: number;
  /** True while Space is held, when dragging pans in every mode. */
  isPanning = false;

  constructor() {
    this.map.addLayer(this.regionLayer);
  }

  get isEditable(): boolean {
    return isEditableStatus(this.annotation?.status);
  }

  /** The labels that are not archived, in the order of their digit keys. */
  get availableLabels(): Label[] {
    return [...this.labels.values()].filter((label) => !label.archived);
  }

  /** Replace the labels, and keep the current one if it is still available. */
  setLabels(labels: Label[]): void {
    this.labels = new Map(labels.map((label) => [label.id, label]));
    const availableIds = this.availableLabels.map((label) => label.id);
    if (!availableIds.some((id) => id === this.currentLabelId)) this.currentLabelId = availableIds[0];
  }

  getLabelColour(labelId: number): string {
    return this.labels.get(labelId)?.colour ?? "#ffffff";
  }

  /** Add a region with the current label, and unhide that label. */
  addRegion(outline: MultiPolygonCoordinates): void {
    const wasHidden = this.hiddenLabelIds.delete(this.currentLabelId!);
    if (wasHidden) this.regionLayer.repaint();
    this.editHistory.applyEdits([{ uid: createRandomId(), label: this.currentLabelId, outline }]);
  }

  /** Show the total area and perimeter of `geometries` in the status bar. An empty array clears it. */
  showSize(geometries: PolygonalGeometry[]): void {
    const { pxPerMm } = this.annotation.photo;
    const text = `Area ${formatArea(geometries, pxPerMm)} · perimeter ${formatPerimeter(geometries, pxPerMm)}`;
    queryElement("#size").textContent = geometries.length ? text : "";
  }

  /** The region layer skips hidden regions, and selected ones, which `SelectMode` draws. */
  private getRegionColour(region: Region): string | undefined {
    if (this.editHistory.selectedUids.has(region.uid) || this.hiddenLabelIds.has(region.label)) return undefined;
    return this.getLabelColour(region.label);
  }
}
