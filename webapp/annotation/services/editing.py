"""Saves edits of regions as revisions. A rejected save is stored in the history, so no edit is lost."""

import json
import secrets
from collections.abc import Iterable, Sequence
from itertools import batched

import shapely
from django.db import transaction
from shapely import Geometry

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.regions.shapes import from_coordinates, normalize_geometry, to_coordinates
from webapp.accounts.models import User
from webapp.annotation.models import Annotation, Region, Revision
from webapp.annotation.schemas import RegionEdit, RejectionReason, SaveResult
from webapp.annotation.selectors.annotations import get_available_draft
from webapp.core.formatting import format_count
from webapp.core.locking import lock_rows
from webapp.studies.models import Image

_UID_BATCH_SIZE = 5000
_MAX_ROUNDING_SHIFT_PX = 0.002
"""A stored geometry counts as repaired if its area changed by more than this times its perimeter."""


def build_region(image: Image, label_id: int, shape: Geometry, uid: str = "") -> Region | None:
    """Return an unsaved region with `shape` repaired and clipped to `image`, or None if no area remains."""
    shape = normalize_geometry(shape, image.width, image.height)
    if shape.is_empty:
        return None
    geometry_json = json.dumps(to_coordinates(shape), separators=(",", ":"))
    return Region(
        uid=uid or secrets.token_hex(8),
        label_id=label_id,
        geometry=geometry_json.replace(".0,", ",").replace(".0]", "]"),
        vertex_count=int(shapely.get_num_coordinates(shape)),
        area_px=shape.area,
        perimeter_px=shape.length,
    )


def lock_annotation(annotation: Annotation) -> None:
    """Lock the annotation's row until the transaction ends, and reload its revision and status."""
    lock_rows(Annotation.objects.filter(pk=annotation.pk))
    annotation.refresh_from_db(fields=["revision", "status"])


def commit_revision(
    annotation: Annotation,
    user: User | None,
    removed_uids: Iterable[str],
    added_regions: Sequence[Region],
    summary: str,
    token: str = "",
) -> None:
    """Create the annotation's next revision. Call this in a transaction, after `lock_annotation`."""
    annotation.revision += 1
    for uids in batched(removed_uids, _UID_BATCH_SIZE, strict=False):
        annotation.get_regions().filter(uid__in=uids).update(removed_in_revision=annotation.revision)
    for region in added_regions:
        region.pk = None
        region.annotation = annotation
        region.added_in_revision = annotation.revision
        region.removed_in_revision = None
    Region.objects.bulk_create(added_regions, batch_size=1000)
    region_count = annotation.get_regions().count() if added_regions else 0
    if region_count > limits.REGIONS_PER_IMAGE:
        raise FoodQCError(f"A photo can have at most {limits.REGIONS_PER_IMAGE:,} regions; got {region_count:,}.")
    annotation.save(update_fields=["revision"])
    annotation.revisions.create(
        number=annotation.revision, base_revision=annotation.revision - 1, user=user, summary=summary[:300], token=token
    )


def _build_edited_regions(annotation: Annotation, edits: Sequence[RegionEdit]) -> tuple[list[Region], list[RegionEdit]]:
    """Return the unsaved regions that `edits` draw, and the stored form of each edit that needed repair."""
    label_ids = set(annotation.image.study.labels.values_list("pk", flat=True))
    last_edit_by_uid = {edit["uid"]: edit for edit in edits}
    regions = []
    repaired_edits = []
    for uid, edit in last_edit_by_uid.items():
        coordinates = edit.get("outline")
        if coordinates is None:
            continue
        label_id = edit.get("label")
        if label_id is None or label_id not in label_ids:
            raise FoodQCError(f"A region's `label` must be the id of one of this study's labels; got {label_id}.")
        shape = from_coordinates(coordinates)
        region = build_region(annotation.image, label_id, shape, uid)
        if region is None:
            repaired_edits.append(RegionEdit(uid=uid, label=label_id, outline=None))
            continue
        regions.append(region)
        if not shape.is_valid or abs(region.area_px - shape.area) > _MAX_ROUNDING_SHIFT_PX * shape.length:
            repaired_edits.append(RegionEdit(uid=uid, label=label_id, outline=json.loads(region.geometry)))
    return regions, repaired_edits


def _summarise_save(drawn_count: int, deleted_count: int) -> str:
    counts = {"Drew or changed": drawn_count, "Deleted": deleted_count}
    return (
        "; ".join(f"{verb} {format_count(count, 'region')}" for verb, count in counts.items() if count) or "No change"
    )


def save_edits(
    annotation: Annotation, user: User, base_revision: int, edits: Sequence[RegionEdit], token: str = ""
) -> SaveResult:
    """Apply `edits`, which were made on `base_revision`, as a new revision.

    A save is rejected if `base_revision` is not current or the annotation is not editable. A save that repeats an
    earlier `token` changes nothing, and is reported as applied only if the earlier one was.
    """
    regions, repaired_edits = _build_edited_regions(annotation, edits)
    with transaction.atomic():
        lock_annotation(annotation)
        earlier_save = annotation.revisions.filter(token=token).first() if token else None
        if earlier_save and earlier_save.number:
            return SaveResult(earlier_save.number, repaired_edits=repaired_edits)
        if earlier_save or not annotation.is_editable or base_revision != annotation.revision:
            if not earlier_save:
                annotation.revisions.create(
                    base_revision=min(base_revision, annotation.revision),
                    edits=edits,
                    token=token,
                    user=user,
                    summary=f"Kept copy: {format_count(len(edits), 'edit')} made on revision {base_revision}",
                )
            reason = RejectionReason.STALE if annotation.is_editable else RejectionReason.LOCKED
            return SaveResult(annotation.revision, rejection_reason=reason)
        edited_uids = {edit["uid"] for edit in edits}
        summary = _summarise_save(len(regions), len(edited_uids) - len(regions))
        commit_revision(annotation, user, edited_uids, regions, summary, token)
    return SaveResult(annotation.revision, repaired_edits=repaired_edits)


@transaction.atomic
def restore_revision(revision: Revision, user: User) -> None:
    """Restore an earlier revision or a rejected save as a new revision, so that the current state is also retained."""
    annotation = revision.annotation
    lock_annotation(annotation)
    if not annotation.is_editable:
        raise FoodQCError("These outlines are submitted. Reopen them first.")
    edits: list[RegionEdit] = revision.edits or []
    edited_uids = {edit["uid"] for edit in edits}
    base_regions = annotation.get_regions(revision.number or revision.base_revision)
    restored_regions = [region for region in base_regions if region.uid not in edited_uids]
    unchanged_uids = {region.uid for region in restored_regions if region.removed_in_revision is None}
    removed_uids = set(annotation.get_regions().values_list("uid", flat=True)) - unchanged_uids
    edited_regions, _ = _build_edited_regions(annotation, edits)
    added_regions = [region for region in restored_regions if region.uid not in unchanged_uids] + edited_regions
    summary = f"Restored revision {revision.number}" if revision.number else "Restored a kept copy"
    commit_revision(annotation, user, removed_uids, added_regions, summary)


@transaction.atomic
def apply_draft(annotation: Annotation, user: User) -> None:
    """Copy the available draft, if any, into `annotation`. It is not ground truth until the author submits it."""
    lock_annotation(annotation)
    draft = get_available_draft(annotation)
    if draft is None:
        return
    regions = (build_region(annotation.image, region.label_id, region.shape) for region in draft.load_regions())
    summary = f"Started from the draft of {draft.source_name}"
    commit_revision(annotation, user, [], [region for region in regions if region], summary)
