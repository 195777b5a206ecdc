/** Conversions between image pixels, whose y axis points down, and map coordinates, whose y axis points up. */

/** [minX, minY, maxX, maxY]. In image pixels, that is [left, top, right, bottom]. */
export type Box = number[];

/** Negate y in a point, a ring or a multipolygon. The conversion is its own inverse. */
export function flipY<T extends unknown[]>(coordinates: T): T {
  if (typeof coordinates[0] === "number") return [coordinates[0], -(coordinates[1] as number)] as T;
  return coordinates.map((child) => flipY(child as T)) as T;
}

/** Negate y in a box, keeping its minima first. The conversion is its own inverse. */
export function flipBoxY([minX, minY, maxX, maxY]: Box): Box {
  return [minX, -maxY, maxX, -minY];
}
