/** A zoomable image. Map coordinates are image pixels with y negated. */
import { defaults as createDefaultControls } from "ol/control/defaults";
import ScaleLine from "ol/control/ScaleLine";
import { defaults as createDefaultInteractions } from "ol/interaction/defaults";
import ImageLayer from "ol/layer/Image";
import TileLayer from "ol/layer/Tile";
import OlMap from "ol/Map";
import Projection from "ol/proj/Projection";
import Static from "ol/source/ImageStatic";
import Zoomify from "ol/source/Zoomify";
import View from "ol/View";
import type { ImageSource } from "../api/types.ts";
import { type Box, flipBoxY } from "./coordinates.ts";

const FIT_PADDING_PX = 8;

function getExtent(image: ImageSource): Box {
  return [0, -image.height, image.width, 0];
}

function createTileSource(image: ImageSource, projection?: Projection): Zoomify {
  // OpenLayers appends its own directory layout to a URL that does not contain {TileGroup}.
  const url = `${image.tiles}#{TileGroup}`;
  return new Zoomify({
    url,
    size: [image.width, image.height],
    tileSize: image.tileSize,
    projection,
    transition: 0,
    zDirection: -1,
  });
}

function createImageLayer(image: ImageSource, projection: Projection) {
  const className = "photo-layer";
  if (image.tiles) return new TileLayer({ className, preload: 1, source: createTileSource(image, projection) });
  return new ImageLayer({
    className,
    source: new Static({ url: image.preview, imageExtent: getExtent(image), projection }),
  });
}

/** Load the image at `url` into the browser's cache. */
function prefetchUrl(url: string | undefined): void {
  if (url) new Image().src = url;
}

export class ImageMap extends OlMap {
  private image?: ImageSource;
  private readonly scaleBar = new ScaleLine();

  constructor(target: HTMLElement) {
    super({
      target,
      moveTolerance: 4,
      controls: createDefaultControls({ attribution: false, rotate: false }),
      interactions: createDefaultInteractions({
        altShiftDragRotate: false,
        pinchRotate: false,
        doubleClickZoom: false,
        shiftDragZoom: false,
      }),
    });
  }

  /** Replace the bottom layer with `image`, and zoom to fit it. */
  showImage(image: ImageSource): void {
    const extent = getExtent(image);
    const metresPerPx = 1 / (1000 * (image.pxPerMm ?? 1));
    const projection = new Projection({
      code: "image",
      units: "m",
      extent,
      getPointResolution: (resolution) => resolution * metresPerPx,
    });
    if (this.image) this.getLayers().removeAt(0)?.dispose();
    this.image = image;
    this.getLayers().insertAt(0, createImageLayer(image, projection));
    const maxResolution = Math.max(image.width, image.height) / 100;
    const minResolution = Math.min(1 / 40, maxResolution / 50);
    this.setView(new View({ projection, extent, constrainOnlyCenter: true, minResolution, maxResolution }));
    this.removeControl(this.scaleBar);
    if (image.pxPerMm) this.addControl(this.scaleBar);
    this.zoomToFit();
  }

  zoomToFit(): void {
    this.getView().fit(getExtent(this.image!), { padding: Array(4).fill(FIT_PADDING_PX) });
  }

  /** Return the part of the image that is on screen, in image pixels. */
  getVisibleBox(): Box {
    return flipBoxY(this.getView().calculateExtent());
  }

  /** Load the files that `showImage(image)` would request first into the browser's cache. */
  prefetchImage(image: ImageSource): void {
    if (!image.tiles) {
      prefetchUrl(image.preview);
      return;
    }
    const source = createTileSource(image);
    const grid = source.getTileGrid()!;
    const getTileUrl = source.getTileUrlFunction();
    const [widthPx, heightPx] = this.getSize()!.map((lengthPx) => lengthPx - 2 * FIT_PADDING_PX);
    const fitZoom = grid.getZForResolution(Math.max(image.width / widthPx, image.height / heightPx), -1);
    for (let zoom = Math.max(0, fitZoom - 1); zoom <= fitZoom; zoom++) {
      grid.forEachTileCoord(getExtent(image), zoom, (tile) =>
        prefetchUrl(getTileUrl(tile, 1, source.getProjection()!)),
      );
    }
  }
}
