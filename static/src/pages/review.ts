/** The review page: several authors' annotations over one image, each with its own colour and dash pattern. */
import { requestJson } from "../api/client.ts";
import type { AnnotationDetail, ImageSource, Label } from "../api/types.ts";
import { queryElement, queryElements, readEmbeddedJson } from "../dom.ts";
import { flipY } from "../viewer/coordinates.ts";
import { ImageMap } from "../viewer/image-map.ts";
import { RegionLayer } from "../viewer/region-layer.ts";

const DASH_PATTERNS = [[], [8, 5], [2, 4], [12, 4, 2, 4]];

/** One author's annotation, and the checkbox that shows or hides it. */
interface Overlay {
  checkbox: HTMLInputElement;
  layer: RegionLayer;
  labelsById: Map<number, Label>;
}

const viewer = queryElement("#viewer");
const map = new ImageMap(viewer);
const checkboxes = queryElements<HTMLInputElement>("[data-outlines]");

/** Load the annotation of `checkbox` onto the map. A single annotation is coloured by label, several by author. */
async function addOverlay(checkbox: HTMLInputElement, index: number): Promise<Overlay> {
  const { regions, labels } = await requestJson<AnnotationDetail>(checkbox.dataset.outlines!);
  const labelsById = new Map(labels.map((label) => [label.id, label]));
  const layer = new RegionLayer(
    () => regions,
    (region) => (checkboxes.length > 1 ? checkbox.dataset.colour : labelsById.get(region.label)!.colour),
  );
  layer.lineDash = DASH_PATTERNS[index % DASH_PATTERNS.length];
  layer.fillOpacity = 0.2 / checkboxes.length;
  checkbox.onchange = () => layer.setVisible(checkbox.checked);
  map.addLayer(layer);
  return { checkbox, layer, labelsById };
}

map.showImage(readEmbeddedJson<ImageSource>(viewer));
const overlays = await Promise.all(checkboxes.map(addOverlay));
map.on("pointermove", ({ coordinate, dragging }) => {
  if (dragging) return;
  const descriptions = overlays.flatMap(({ checkbox, layer, labelsById }) => {
    const region = checkbox.checked && layer.findRegionAt(flipY(coordinate));
    return region ? [`${checkbox.dataset.author}: ${labelsById.get(region.label)!.name}`] : [];
  });
  queryElement("#hovered-regions").textContent = descriptions.join(" · ") || "Point at a region to see its label.";
});
