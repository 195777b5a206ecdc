/** The modes that draw a polygon or a line, by clicks or freehand. */
import type LineString from "ol/geom/LineString";
import Polygon from "ol/geom/Polygon";
import Draw from "ol/interaction/Draw";
import { flipY } from "../../viewer/coordinates.ts";
import type { EditorContext } from "../context.ts";
import { isPrimaryButton, type Mode, SKETCH_STYLE } from "./mode.ts";

type Sketch = Polygon | LineString;

interface StrokeOptions {
  hint: string;
  isLine?: boolean;
  isFreehand?: boolean;
  /** Called with the finished stroke's points, in image pixels. */
  onFinish(points: number[][]): void;
}

/** Return `sketch` simplified by `tolerancePx`, unless that would leave a polygon without area. */
function simplifySketch(sketch: Sketch, tolerancePx: number): Sketch {
  if (!(sketch instanceof Polygon)) return sketch.simplify(tolerancePx) as LineString;
  const ring = (sketch.getLinearRing(0)!.simplify(tolerancePx) as LineString).getCoordinates();
  return ring.length > 3 ? new Polygon([ring]) : sketch;
}

export class StrokeMode implements Mode {
  readonly hint: string;
  private readonly context: EditorContext;
  private readonly options: StrokeOptions;
  private readonly drawInteraction: Draw;
  private sketch?: Sketch;

  constructor(context: EditorContext, options: StrokeOptions) {
    this.context = context;
    this.options = options;
    this.hint = options.hint;
    this.drawInteraction = new Draw({
      type: options.isLine ? "LineString" : "Polygon",
      style: SKETCH_STYLE,
      snapTolerance: 6,
      clickTolerance: 8,
      dragVertexDelay: 100_000,
      stopClick: true,
      condition: (event) => !options.isFreehand && !context.isPanning && isPrimaryButton(event),
      freehandCondition: (event) => !context.isPanning && (options.isFreehand || event.originalEvent.shiftKey),
    });
    this.drawInteraction.on("drawstart", ({ feature }) => this.handleDrawStart(feature.getGeometry() as Sketch));
    this.drawInteraction.on("drawend", ({ feature }) => this.handleDrawEnd(feature.getGeometry() as Sketch));
    this.drawInteraction.on("drawabort", () => {
      this.sketch = undefined;
      context.showSize([]);
    });
    context.map.addInteraction(this.drawInteraction);
  }

  /** Whether the sketch has enough points. Its last point follows the pointer, and a polygon repeats its first. */
  get hasSketch(): boolean {
    const pointCount = (this.sketch?.getFlatCoordinates().length ?? 0) / 2;
    return pointCount >= (this.options.isLine ? 3 : 5);
  }

  setActive(isActive: boolean): void {
    if (!isActive) this.finishSketch();
    this.drawInteraction.setActive(isActive && this.context.isEditable);
  }

  finishSketch(): void {
    if (this.hasSketch) this.drawInteraction.finishDrawing();
  }

  cancelSketch(): boolean {
    const wasDrawing = Boolean(this.sketch);
    this.drawInteraction.abortDrawing();
    return wasDrawing;
  }

  removeLastPoint(): boolean {
    const wasDrawing = Boolean(this.sketch);
    this.drawInteraction.removeLastPoint();
    return wasDrawing;
  }

  private handleDrawStart(sketch: Sketch): void {
    this.sketch = sketch;
    if (sketch instanceof Polygon) sketch.on("change", () => this.context.showSize([sketch]));
  }

  private handleDrawEnd(sketch: Sketch): void {
    this.sketch = undefined;
    // A freehand stroke has a vertex for every pointer event. Detail below half a screen pixel is noise.
    const isFreehand = this.drawInteraction.getFreehand() || this.options.isFreehand;
    const tolerancePx = this.context.map.getView().getResolution()! / 2;
    const geometry = isFreehand ? simplifySketch(sketch, tolerancePx) : sketch;
    const points = geometry instanceof Polygon ? geometry.getCoordinates()[0] : geometry.getCoordinates();
    this.options.onFinish(flipY(points));
  }
}
