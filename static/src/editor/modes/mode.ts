/** The interface of the editor's pointer modes, and what they share. */
import type MapBrowserEvent from "ol/MapBrowserEvent";

/** The style of a sketch, which is a shape that the user is still drawing. */
export const SKETCH_STYLE = [
  { "stroke-color": "#000", "stroke-width": 4, "fill-color": "#ffffff22" },
  {
    "stroke-color": "#fff",
    "stroke-width": 2,
    "circle-radius": 3,
    "circle-fill-color": "#fff",
    "circle-stroke-color": "#000",
  },
];

export interface Mode {
  /** Instructions for the status bar. */
  readonly hint: string;
  /** Whether leaving the page would lose a sketch. */
  readonly hasSketch?: boolean;
  /** Deactivating a mode finishes its sketch. */
  setActive(isActive: boolean): void;
  /** Discard the sketch, and return whether there was one. */
  cancelSketch?(): boolean;
  /** Remove the sketch's last point, and return whether there was a sketch. */
  removeLastPoint?(): boolean;
  finishSketch?(): void;
}

export function isPrimaryButton(event: MapBrowserEvent): boolean {
  return (event.originalEvent as PointerEvent).button === 0;
}
