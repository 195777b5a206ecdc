/** Rules about annotations that the editor and the classification page share. */
import type { AnnotationState } from "./types.ts";

export function isEditableStatus(status: AnnotationState["status"] | undefined): boolean {
  return status === "open" || status === "returned";
}
