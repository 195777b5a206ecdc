/** The list of regions. It is virtualized: only the rows in view exist, so its cost is independent of their count. */
import { getCenter, intersects } from "ol/extent";
import MultiPolygon from "ol/geom/MultiPolygon";
import type { Region } from "../../api/types.ts";
import { createElement, queryElement } from "../../dom.ts";
import { flipY } from "../../viewer/coordinates.ts";
import { getBoundingBox } from "../../viewer/region-layer.ts";
import type { EditorContext } from "../context.ts";
import { formatArea } from "../measurements.ts";
import { createSwatch } from "./swatch.ts";

/** The height of `.row-button` in editor.css. */
const ROW_HEIGHT_PX = 28;
const OVERSCAN_ROW_COUNT = 2;

/** Select `region`, and centre the view on it if it is off screen. */
function revealRegion(context: EditorContext, region: Region, keepsSelection: boolean): void {
  const { editHistory, map } = context;
  editHistory.setSelection([...(keepsSelection ? editHistory.selectedUids : []), region.uid]);
  const box = getBoundingBox(region);
  if (!intersects(box, map.getVisibleBox())) map.getView().setCenter(flipY(getCenter(box)));
}

function createRegionRow(context: EditorContext, region: Region, index: number): HTMLElement {
  const labelName = context.labels.get(region.label)?.name ?? "";
  const area = formatArea([new MultiPolygon(flipY(region.outline))], context.annotation.photo.pxPerMm);
  const row = createElement(
    "button",
    { className: "row-button" },
    createSwatch(context.getLabelColour(region.label)),
    createElement("span", {}, `${index + 1}. ${labelName}`),
    createElement("small", {}, area),
  );
  row.ariaPressed = String(context.editHistory.selectedUids.has(region.uid));
  row.onclick = (event) => revealRegion(context, region, event.shiftKey);
  return row;
}

export function renderRegionList(context: EditorContext): void {
  const list = queryElement("#regions");
  const { regions } = context.editHistory;
  const startIndex = Math.max(0, Math.floor(list.scrollTop / ROW_HEIGHT_PX) - OVERSCAN_ROW_COUNT);
  const endIndex = startIndex + Math.ceil(innerHeight / ROW_HEIGHT_PX);
  const visibleRegions = [...regions.values()].slice(startIndex, endIndex);
  const content = queryElement("div", list);
  content.style.height = `${regions.size * ROW_HEIGHT_PX}px`;
  content.style.paddingTop = `${startIndex * ROW_HEIGHT_PX}px`;
  content.replaceChildren(
    ...visibleRegions.map((region, offset) => createRegionRow(context, region, startIndex + offset)),
  );
  queryElement("#region-count").textContent = regions.size.toLocaleString("en-GB");
}

export function setUpRegionList(context: EditorContext): void {
  queryElement("#regions").onscroll = () => renderRegionList(context);
}
