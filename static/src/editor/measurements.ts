/** Formats the area and perimeter of shapes, in mm if the image's scale is known and in pixels otherwise. */
import type MultiPolygon from "ol/geom/MultiPolygon";
import type Polygon from "ol/geom/Polygon";

export type PolygonalGeometry = Polygon | MultiPolygon;

/** Format `value` with 3 significant digits, or as an integer from 1,000 upwards. */
function formatQuantity(value: number): string {
  const isSmall = value < 1000;
  return Number(value.toPrecision(isSmall ? 3 : 7)).toLocaleString("en-GB", { maximumFractionDigits: isSmall ? 4 : 0 });
}

function computePerimeterPx(geometry: PolygonalGeometry): number {
  const rings = "getPolygons" in geometry ? geometry.getCoordinates().flat() : geometry.getCoordinates();
  const edgeLengths = rings.flatMap((ring) =>
    ring.slice(1).map(([x, y], index) => Math.hypot(x - ring[index][0], y - ring[index][1])),
  );
  return edgeLengths.reduce((sum, length) => sum + length, 0);
}

export function formatArea(geometries: PolygonalGeometry[], pxPerMm: number | null): string {
  const areaPx = geometries.reduce((sum, geometry) => sum + Math.abs(geometry.getArea()), 0);
  return pxPerMm ? `${formatQuantity(areaPx / pxPerMm ** 2)} mm²` : `${formatQuantity(areaPx)} px²`;
}

export function formatPerimeter(geometries: PolygonalGeometry[], pxPerMm: number | null): string {
  const perimeterPx = geometries.reduce((sum, geometry) => sum + computePerimeterPx(geometry), 0);
  return pxPerMm ? `${formatQuantity(perimeterPx / pxPerMm)} mm` : `${formatQuantity(perimeterPx)} px`;
}
