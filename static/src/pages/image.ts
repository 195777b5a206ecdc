/** An image's page: a zoomable viewer, and calibration from a line that the user draws along a ruler. */
import type LineString from "ol/geom/LineString";
import Draw from "ol/interaction/Draw";
import VectorLayer from "ol/layer/Vector";
import VectorSource from "ol/source/Vector";
import type { ImageSource } from "../api/types.ts";
import { queryElement, readEmbeddedJson } from "../dom.ts";
import { ImageMap } from "../viewer/image-map.ts";

const RULER_STYLE = [
  { "stroke-color": "#000", "stroke-width": 5 },
  { "stroke-color": "#ffd166", "stroke-width": 2, "circle-radius": 4, "circle-fill-color": "#ffd166" },
];

const viewer = queryElement("#viewer");
const map = new ImageMap(viewer);
const rulerSource = new VectorSource();
const drawInteraction = new Draw({ source: rulerSource, style: RULER_STYLE, type: "LineString", maxPoints: 2 });
let rulerLengthPx = 0;

function updateScale(): void {
  const rulerLengthMm = queryElement<HTMLInputElement>("#ruler-mm").valueAsNumber;
  if (rulerLengthPx && rulerLengthMm > 0) {
    queryElement<HTMLInputElement>("#id_px_per_mm").value = (rulerLengthPx / rulerLengthMm).toPrecision(5);
  }
}

map.showImage(readEmbeddedJson<ImageSource>(viewer));
map.addLayer(new VectorLayer({ source: rulerSource, style: RULER_STYLE }));
map.addInteraction(drawInteraction);
drawInteraction.setActive(false);
drawInteraction.on("change:active", () => {
  viewer.style.cursor = drawInteraction.getActive() ? "crosshair" : "";
  queryElement("#ruler-help").hidden = !drawInteraction.getActive();
});
drawInteraction.on("drawstart", () => rulerSource.clear());
drawInteraction.on("drawend", ({ feature }) => {
  rulerLengthPx = (feature.getGeometry() as LineString).getLength();
  drawInteraction.setActive(false);
  queryElement("#ruler-px").textContent = rulerLengthPx.toFixed(1);
  queryElement("#ruler-length").hidden = false;
  setTimeout(() => queryElement("#ruler-mm").focus());
  updateScale();
});
// The calibration form is absent for a user who may not edit the study.
document.querySelector("#draw-ruler")?.addEventListener("click", () => drawInteraction.setActive(true));
document.querySelector("#ruler-mm")?.addEventListener("input", updateScale);
