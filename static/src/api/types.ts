/** API types: components of the generated schema, and the fields and responses that the schema does not describe. */
import type { components } from "./schema.d.ts";

type Schemas = components["schemas"];

/** `Required` is applied to responses, which always contain the fields that are optional in a request. */
export type Label = Required<Schemas["Label"]>;
export type LabelRequest = Schemas["LabelRequest"];
export type Revision = Schemas["Revision"];
export type RevisionPage = Schemas["PaginatedRevisionList"];
export type RestoreRequest = Schemas["RestoreRequest"];
export type SaveRequest = Schemas["SaveRequest"];
export type SubmitRequest = Schemas["SubmitRequest"];
export type Presentation = Required<Schemas["Picture"]>;
export type ScoreRequest = Schemas["AnswerRequest"];
export type Upload = Schemas["Upload"];

/** GeoJSON MultiPolygon coordinates in image pixels: polygons of rings (shell first, then holes) of [x, y] points. */
export type MultiPolygonCoordinates = number[][][][];

/** A change to one region. A null `outline` deletes the region. */
export interface Edit extends Omit<Schemas["Edit"], "outline"> {
  outline: MultiPolygonCoordinates | null;
}

/** Immutable: an edit creates a new object with the same `uid`. */
export interface Region {
  readonly uid: string;
  readonly label: number;
  readonly outline: MultiPolygonCoordinates;
}

export interface SaveResponse extends Omit<Schemas["Saved"], "repaired"> {
  repaired: Edit[];
}

export interface ImageSource {
  width: number;
  height: number;
  pxPerMm: number | null;
  tileSize: number;
  /** The URL template of the tile pyramid, or null if the image has none. */
  tiles: string | null;
  preview: string;
}

/** The ids of an annotation's neighbours among its author's annotations, and the state of the user's queue. */
export interface QueuePosition {
  previous: number | null;
  next: number | null;
  next_to_do: number | null;
  others_to_do: number;
}

/** The response to the actions on an annotation, such as `submit`. */
export type AnnotationState = Schemas["Annotation"] & QueuePosition;

export interface AnnotationDetail extends AnnotationState {
  path: string;
  /** The model version whose prediction can be this unedited annotation's first draft, or "". */
  draft: string;
  photo: ImageSource;
  labels: Label[];
  regions: Region[];
}

export interface Suggestion {
  state: "ready" | "preparing" | "off";
  /** Why assistance is off. */
  reason: string;
  outline: MultiPolygonCoordinates | null;
}
