/** The mode for assisted segmentation: each click or box requests an updated suggestion from the server. */
import Feature from "ol/Feature";
import MultiPolygon from "ol/geom/MultiPolygon";
import Point from "ol/geom/Point";
import { fromExtent } from "ol/geom/Polygon";
import DragBox from "ol/interaction/DragBox";
import VectorLayer from "ol/layer/Vector";
import VectorSource from "ol/source/Vector";
import { requestWithRetry } from "../../api/retry.ts";
import type { MultiPolygonCoordinates, Suggestion } from "../../api/types.ts";
import { queryElement } from "../../dom.ts";
import { type Box, flipBoxY, flipY } from "../../viewer/coordinates.ts";
import type { EditorContext } from "../context.ts";
import { isPrimaryButton, type Mode, SKETCH_STYLE } from "./mode.ts";

const POLL_INTERVAL_MS = 600;
const LAYER_STYLE = [
  { filter: ["==", ["geometry-type"], "Polygon"], style: SKETCH_STYLE },
  {
    filter: ["==", ["get", "isIncluded"], true],
    style: { "circle-radius": 6, "circle-fill-color": "#00e39a", "circle-stroke-color": "#000" },
  },
  {
    filter: ["==", ["get", "isIncluded"], false],
    style: {
      "shape-points": 4,
      "shape-radius": 8,
      "shape-radius2": 0,
      "shape-angle": Math.PI / 4,
      "shape-stroke-color": "#ff3b3b",
      "shape-stroke-width": 3,
    },
  },
];

/** A click, in image pixels, that says whether its position belongs to the object. */
interface PointPrompt {
  point: number[];
  isIncluded: boolean;
}

function formatStatus(suggestion: Suggestion): string {
  switch (suggestion.state) {
    case "ready":
      return "";
    case "preparing":
      return suggestion.outline ? "Refining the outline…" : "Preparing this view…";
    case "off":
      return `Assistance is off. ${suggestion.reason}`;
  }
}

function showStatus(text: string): void {
  queryElement("#assist-status").textContent = text;
}

export class AssistMode implements Mode {
  readonly hint =
    "Click the object or drag a box around it. Shift+click or right-click excludes. Enter keeps the outline. Hold Space to pan.";
  /** Whether a plain click excludes. This replaces Shift+click for touch and pen input. */
  isExcluding = false;
  private readonly context: EditorContext;
  private readonly source = new VectorSource();
  private readonly dragBox: DragBox;
  private isActive = false;
  private pointPrompts: PointPrompt[] = [];
  private boxPrompt: Box | null = null;
  private suggestedOutline: MultiPolygonCoordinates | null = null;
  /** Responses to any other request are stale, and are ignored. */
  private latestRequestId = 0;
  private latestRequest: Promise<void> = Promise.resolve();

  constructor(context: EditorContext) {
    this.context = context;
    const { map } = context;
    map.addLayer(new VectorLayer({ source: this.source, style: LAYER_STYLE }));
    this.dragBox = new DragBox({ condition: (event) => !context.isPanning && isPrimaryButton(event), minArea: 64 });
    this.dragBox.on("boxend", () => {
      this.boxPrompt = flipBoxY(this.dragBox.getGeometry().getExtent());
      this.requestSuggestion();
    });
    map.addInteraction(this.dragBox);
    map.on("click", (event) =>
      this.addPointPrompt(event.coordinate, !event.originalEvent.shiftKey && !this.isExcluding),
    );
    // A request without prompts makes the server compute the new view's embedding before the first click.
    map.on("moveend", () => {
      if (this.isActive && !this.hasSketch) this.requestSuggestion();
    });
    map.getViewport()!.addEventListener("contextmenu", (event) => {
      if (this.isActive) event.preventDefault();
      this.addPointPrompt(map.getEventCoordinate(event), false);
    });
  }

  get hasSketch(): boolean {
    return this.pointPrompts.length > 0 || this.boxPrompt !== null;
  }

  setActive(isActive: boolean): void {
    if (!isActive) this.acceptSuggestion();
    this.isActive = isActive && this.context.isEditable;
    this.dragBox.setActive(this.isActive);
    if (this.isActive) this.requestSuggestion();
  }

  /** Accept the response to the latest prompt, without waiting for the embedding of a closer view. */
  finishSketch(): void {
    void this.latestRequest.then(() => this.acceptSuggestion());
  }

  cancelSketch(): boolean {
    const hadSketch = this.hasSketch;
    this.pointPrompts = [];
    this.boxPrompt = null;
    this.suggestedOutline = null;
    this.latestRequestId++;
    showStatus("");
    this.renderSketch();
    return hadSketch;
  }

  removeLastPoint(): boolean {
    if (!this.pointPrompts.length) return this.cancelSketch();
    this.pointPrompts.pop();
    this.requestSuggestion();
    return true;
  }

  private acceptSuggestion(): void {
    if (this.suggestedOutline?.length) this.context.addRegion(this.suggestedOutline);
    this.cancelSketch();
  }

  private addPointPrompt(mapCoordinate: number[], isIncluded: boolean): void {
    if (!this.isActive) return;
    this.pointPrompts.push({ point: flipY(mapCoordinate), isIncluded });
    this.requestSuggestion();
  }

  private requestSuggestion(): void {
    this.latestRequestId++;
    this.latestRequest = this.fetchSuggestion(this.latestRequestId);
    if (this.hasSketch) showStatus("Outlining…");
    this.renderSketch();
  }

  /** Fetch and show a suggestion, and poll while the server is computing an embedding. */
  private async fetchSuggestion(requestId: number): Promise<void> {
    const { annotationsUrl, annotation, map } = this.context;
    const suggestion = await requestWithRetry<Suggestion>(`${annotationsUrl}${annotation.id}/suggest/`, {
      view: map.getVisibleBox(),
      include: this.pointPrompts.filter((prompt) => prompt.isIncluded).map((prompt) => prompt.point),
      exclude: this.pointPrompts.filter((prompt) => !prompt.isIncluded).map((prompt) => prompt.point),
      box: this.boxPrompt,
    });
    if (requestId !== this.latestRequestId) return;
    this.suggestedOutline = suggestion.outline;
    showStatus(formatStatus(suggestion));
    this.renderSketch();
    if (suggestion.state !== "preparing") return;
    setTimeout(() => {
      if (requestId === this.latestRequestId) void this.fetchSuggestion(requestId);
    }, POLL_INTERVAL_MS);
  }

  /** Draw the point prompts, and the suggestion or, until there is one, the box prompt. */
  private renderSketch(): void {
    const geometry = this.suggestedOutline?.length ? new MultiPolygon(flipY(this.suggestedOutline)) : undefined;
    this.source.clear();
    if (geometry) this.source.addFeature(new Feature(geometry));
    else if (this.boxPrompt) this.source.addFeature(new Feature(fromExtent(flipBoxY(this.boxPrompt))));
    this.source.addFeatures(
      this.pointPrompts.map(({ point, isIncluded }) => new Feature({ isIncluded, geometry: new Point(flipY(point)) })),
    );
    if (this.context.annotation) this.context.showSize(geometry ? [geometry] : []);
  }
}
