/** The mode that selects and moves regions, and moves, inserts and deletes their vertices. */
import Collection from "ol/Collection";
import Feature from "ol/Feature";
import MultiPoint from "ol/geom/MultiPoint";
import MultiPolygon from "ol/geom/MultiPolygon";
import Modify from "ol/interaction/Modify";
import Translate from "ol/interaction/Translate";
import VectorLayer from "ol/layer/Vector";
import VectorSource from "ol/source/Vector";
import { Circle, Fill, Stroke, Style } from "ol/style";
import type { Region } from "../../api/types.ts";
import { flipY } from "../../viewer/coordinates.ts";
import type { EditorContext } from "../context.ts";
import type { Mode } from "./mode.ts";

const VERTEX_HANDLE = new Circle({
  radius: 3.5,
  fill: new Fill({ color: "#fff" }),
  stroke: new Stroke({ color: "#000" }),
});
/** A region with this many vertices or more is drawn without handles. */
const MAX_VERTEX_HANDLES = 1000;
const MIN_FILL_OPACITY = 0.02;

function getRegion(feature: Feature): Region {
  return feature.get("region");
}

export class SelectMode implements Mode {
  readonly hint = "Click a region to select it, with Shift for several. Drag a vertex, an edge or the whole region.";
  /** Draws the selected regions. */
  readonly layer: VectorLayer;
  /** Whether a tap on a vertex removes it. This replaces Alt+click for touch and pen input. */
  isRemovingVertices = false;
  private readonly context: EditorContext;
  private readonly features = new Collection<Feature<MultiPolygon>>();
  private readonly modifyInteraction: Modify;
  private readonly translateInteraction: Translate;
  private isActive = false;

  constructor(context: EditorContext) {
    this.context = context;
    const { features } = this;
    const source = new VectorSource({ features, useSpatialIndex: false });
    this.layer = new VectorLayer({ source, style: (feature) => this.createStyles(feature as Feature<MultiPolygon>) });
    this.translateInteraction = new Translate({
      features,
      layers: [this.layer],
      condition: () => !context.isPanning && !this.isRemovingVertices,
    });
    this.modifyInteraction = new Modify({
      features,
      condition: () => !context.isPanning,
      insertVertexCondition: (event) => !event.originalEvent.altKey && !this.isRemovingVertices,
      deleteCondition: (event) => event.type === "click" && (event.originalEvent.altKey || this.isRemovingVertices),
    });
    this.modifyInteraction.on("modifyend", () => this.commitChanges());
    this.translateInteraction.on("translateend", () => this.commitChanges());
    source.on("changefeature", () => this.showSelectionSize());
    context.map.addLayer(this.layer);
    context.map.addInteraction(this.translateInteraction);
    context.map.addInteraction(this.modifyInteraction);
    context.map.on("click", (event) => {
      const { altKey, shiftKey } = event.originalEvent;
      if (!this.isActive || altKey || this.modifyInteraction.canRemovePoint()) return;
      this.selectRegionAt(flipY(event.coordinate), shiftKey);
    });
  }

  setActive(isActive: boolean): void {
    this.isActive = isActive;
    this.modifyInteraction.setActive(isActive && this.context.isEditable);
    this.translateInteraction.setActive(isActive && this.context.isEditable);
  }

  /** Make the editable features match the selected regions. Features of unchanged regions are kept. */
  syncFeatures(): void {
    const regionsToAdd = new Set(this.context.editHistory.selectedRegions);
    for (const feature of [...this.features.getArray()]) {
      const isCurrent = regionsToAdd.delete(getRegion(feature));
      if (!isCurrent) this.features.remove(feature);
    }
    for (const region of regionsToAdd) {
      this.features.push(new Feature({ region, geometry: new MultiPolygon(flipY(region.outline)) }));
    }
    this.showSelectionSize();
  }

  private showSelectionSize(): void {
    this.context.showSize(this.features.getArray().map((feature) => feature.getGeometry()!));
  }

  /** Select the visible region at `point`, in image pixels. With `isToggle`, toggle it and keep the others. */
  private selectRegionAt(point: number[], isToggle: boolean): void {
    const { editHistory, regionLayer, hiddenLabelIds } = this.context;
    const region = regionLayer.getVisible() ? regionLayer.findRegionAt(point) : undefined;
    const uids = new Set(isToggle ? editHistory.selectedUids : []);
    if (region && !hiddenLabelIds.has(region.label)) {
      if (uids.has(region.uid)) uids.delete(region.uid);
      else uids.add(region.uid);
    }
    editHistory.setSelection([...uids]);
  }

  /** Apply the features whose geometry differs from their region's as one undoable step. */
  private commitChanges(): void {
    const changedRegions: Region[] = [];
    for (const feature of this.features.getArray()) {
      const outline = flipY(feature.getGeometry()!.getCoordinates());
      if (JSON.stringify(outline) === JSON.stringify(getRegion(feature).outline)) continue;
      const region = { ...getRegion(feature), outline };
      feature.set("region", region, true);
      changedRegions.push(region);
    }
    this.context.editHistory.applyEdits(changedRegions);
  }

  private createStyles(feature: Feature<MultiPolygon>): Style[] {
    const colour = this.context.getLabelColour(getRegion(feature).label);
    const opacity = Math.max(MIN_FILL_OPACITY, this.context.regionLayer.fillOpacity);
    const alphaHex = Math.round(255 * opacity)
      .toString(16)
      .padStart(2, "0");
    const styles = [
      new Style({ stroke: new Stroke({ color: "#000", width: 4 }), fill: new Fill({ color: colour + alphaHex }) }),
      new Style({ stroke: new Stroke({ color: colour, width: 2 }) }),
    ];
    const vertices = feature.getGeometry()!.getCoordinates().flat(2);
    if (vertices.length < MAX_VERTEX_HANDLES)
      styles.push(new Style({ image: VERTEX_HANDLE, geometry: new MultiPoint(vertices) }));
    return styles;
  }
}
