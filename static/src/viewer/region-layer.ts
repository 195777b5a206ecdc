/** A canvas layer for thousands of regions. An edit repaints only the bounding boxes of the regions that changed. */
import { intersects } from "ol/extent";
import Layer from "ol/layer/Layer";
import type { FrameState } from "ol/Map";
import type { MultiPolygonCoordinates, Region } from "../api/types.ts";
import { createElement } from "../dom.ts";
import type { Box } from "./coordinates.ts";

/** With this many dirty boxes or more, the whole canvas is repainted. */
const MAX_DIRTY_BOXES = 20;
/** Covers the part of a stroke that lies outside its region's bounding box. */
const STROKE_MARGIN_PX = 4;
/** A region that is narrower than this on screen gets a hairline stroke, which is several times faster to draw. */
const HAIRLINE_THRESHOLD_PX = 40;

/** A region's path and bounding box, in image pixels. */
interface Shape {
  path: Path2D;
  box: Box;
}

/** The viewport's size, and the transform from image pixels to CSS pixels: `screen = scale * image + offset`. */
interface Viewport {
  scale: number;
  offsetX: number;
  offsetY: number;
  width: number;
  height: number;
}

const shapeCache = new WeakMap<MultiPolygonCoordinates, Shape>();

function createShape(coordinates: MultiPolygonCoordinates): Shape {
  const path = new Path2D();
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const ring of coordinates.flat()) {
    path.moveTo(ring[0][0], ring[0][1]);
    for (const point of ring) {
      path.lineTo(point[0], point[1]);
      box[0] = Math.min(box[0], point[0]);
      box[1] = Math.min(box[1], point[1]);
      box[2] = Math.max(box[2], point[0]);
      box[3] = Math.max(box[3], point[1]);
    }
    path.closePath();
  }
  return { path, box };
}

function getShape({ outline }: Region): Shape {
  let shape = shapeCache.get(outline);
  if (!shape) {
    shape = createShape(outline);
    shapeCache.set(outline, shape);
  }
  return shape;
}

/** Return the bounding box of `region` in image pixels. */
export function getBoundingBox(region: Region): Box {
  return getShape(region).box;
}

function computeBoxArea(region: Region): number {
  const [left, top, right, bottom] = getBoundingBox(region);
  return (right - left) * (bottom - top);
}

function expandBox([left, top, right, bottom]: Box, margin: number): Box {
  return [left - margin, top - margin, right + margin, bottom + margin];
}

function convertBoxToScreen(box: Box, { scale, offsetX, offsetY }: Viewport): Box {
  return box.map((coordinate, index) => coordinate * scale + (index % 2 ? offsetY : offsetX));
}

function convertBoxToImage(box: Box, { scale, offsetX, offsetY }: Viewport): Box {
  return box.map((coordinate, index) => (coordinate - (index % 2 ? offsetY : offsetX)) / scale);
}

function computeViewport({ size: [width, height], viewState }: FrameState): Viewport {
  const scale = 1 / viewState.resolution;
  const [centreX, centreY] = viewState.center;
  return { scale, offsetX: width / 2 - centreX * scale, offsetY: height / 2 + centreY * scale, width, height };
}

export class RegionLayer extends Layer {
  fillOpacity = 0.25;
  /** The stroke's dash pattern, in CSS pixels. */
  lineDash: number[] = [];
  private readonly getRegions: () => Iterable<Region>;
  private readonly getColour: (region: Region) => string | undefined;
  private readonly canvas = createElement("canvas");
  /**
   * OpenLayers reuses a bare canvas, or a container of the same class, for the layers above without clearing it.
   * A container with its own class prevents that.
   */
  private readonly container = createElement("div", { className: "region-layer" }, this.canvas);
  private readonly context = this.canvas.getContext("2d")!;
  private paintedViewport?: Viewport;
  private readonly dirtyBoxes: Box[] = [];

  /** `getColour` returns undefined for a region that must not be drawn. */
  constructor(getRegions: () => Iterable<Region>, getColour: (region: Region) => string | undefined) {
    super({ render: (frame) => this.renderFrame(frame) });
    this.getRegions = getRegions;
    this.getColour = getColour;
    // These styles are inline because the OpenLayers style sheet unsets every property of a canvas.
    this.canvas.style.position = "absolute";
    this.canvas.style.transformOrigin = "0 0";
    this.container.style.position = "absolute";
  }

  /** Schedule a repaint of `regions`, or of the whole layer if they are omitted. */
  repaint(regions?: Region[]): void {
    if (regions && regions.length + this.dirtyBoxes.length < MAX_DIRTY_BOXES) {
      this.dirtyBoxes.push(...regions.map(getBoundingBox));
    } else {
      this.paintedViewport = undefined;
    }
    this.changed();
  }

  /** Return the region with the smallest bounding box among those that contain the point, given in image pixels. */
  findRegionAt([x, y]: number[]): Region | undefined {
    this.context.resetTransform();
    const matches = [...this.getRegions()].filter((region) => {
      const { path, box } = getShape(region);
      return intersects(box, [x, y, x, y]) && this.context.isPointInPath(path, x, y, "evenodd");
    });
    return matches.sort((a, b) => computeBoxArea(a) - computeBoxArea(b))[0];
  }

  private renderFrame(frame: FrameState): HTMLElement {
    const viewport = computeViewport(frame);
    const isViewMoving = frame.viewHints.some(Boolean);
    if (this.paintedViewport && isViewMoving) this.transformCanvas(this.paintedViewport, viewport);
    else this.updateCanvas(viewport, frame.pixelRatio);
    return this.container;
  }

  /** Translate and scale the last painted frame with CSS, which avoids repainting during a pan or zoom. */
  private transformCanvas(painted: Viewport, current: Viewport): void {
    const zoom = current.scale / painted.scale;
    const translateX = current.offsetX - zoom * painted.offsetX;
    const translateY = current.offsetY - zoom * painted.offsetY;
    this.canvas.style.transform = `matrix(${zoom}, 0, 0, ${zoom}, ${translateX}, ${translateY})`;
  }

  /** Paint the dirty boxes, or the whole canvas if `viewport` has changed. */
  private updateCanvas(viewport: Viewport, pixelRatio: number): void {
    const { canvas } = this;
    const dirtyBoxes = this.dirtyBoxes.splice(0);
    const isViewportUnchanged = JSON.stringify(this.paintedViewport) === JSON.stringify(viewport);
    canvas.style.transform = "";
    this.paintedViewport = viewport;
    if (isViewportUnchanged) {
      for (const box of dirtyBoxes) this.paintBox(convertBoxToScreen(box, viewport), viewport, pixelRatio);
      return;
    }
    canvas.width = viewport.width * pixelRatio;
    canvas.height = viewport.height * pixelRatio;
    canvas.style.width = `${viewport.width}px`;
    canvas.style.height = `${viewport.height}px`;
    this.paintBox([0, 0, viewport.width, viewport.height], viewport, pixelRatio);
  }

  /** Clear `screenBox`, given in CSS pixels, and draw the regions that intersect it. */
  private paintBox(screenBox: Box, viewport: Viewport, pixelRatio: number): void {
    const { context } = this;
    const { scale, offsetX, offsetY } = viewport;
    const deviceBox = expandBox(screenBox, STROKE_MARGIN_PX).map((coordinate) => Math.round(coordinate * pixelRatio));
    const searchBox = expandBox(deviceBox, STROKE_MARGIN_PX).map((coordinate) => coordinate / pixelRatio);
    const imageBox = convertBoxToImage(searchBox, viewport);
    const [left, top, right, bottom] = deviceBox;
    context.save();
    context.resetTransform();
    context.beginPath();
    context.rect(left, top, right - left, bottom - top);
    context.clip();
    context.clearRect(left, top, right - left, bottom - top);
    context.setTransform(scale * pixelRatio, 0, 0, scale * pixelRatio, offsetX * pixelRatio, offsetY * pixelRatio);
    context.setLineDash(this.lineDash.map((lengthPx) => lengthPx / scale));
    context.lineJoin = "bevel";
    for (const region of this.getRegions()) {
      const { path, box } = getShape(region);
      const colour = intersects(box, imageBox) && this.getColour(region);
      if (!colour) continue;
      context.fillStyle = colour;
      context.globalAlpha = this.fillOpacity;
      context.fill(path, "evenodd");
      const isHairline = (box[2] - box[0]) * scale < HAIRLINE_THRESHOLD_PX;
      context.strokeStyle = colour;
      context.globalAlpha = 1;
      context.lineWidth = (isHairline ? 0.99 / pixelRatio : 2) / scale;
      context.stroke(path);
    }
    context.restore();
  }
}
