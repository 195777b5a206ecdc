"""Editing, reviewing, assigning, importing and assisted segmentation of annotations."""

import json

import cv2
import numpy as np
import pytest

from foodqc.regions import raster, shapes
from foodqc.runtime import pretrained
from foodqc.synthetic.rendering import generate_smooth_noise
from tests.factories import create_noise_png, encode_image


class AnnotationClient:
    """Acts on one member's annotation of the study's first image."""

    def __init__(self, study_client, role):
        self.study_client = study_client
        self.role = role
        self.label_id = study_client.study.labels.first().pk
        self.image_id = study_client.study.images.first().pk
        self.id = study_client.call_api("post", "annotations/", {"image": self.image_id}, role=role)["id"]

    def post(self, action, body=None, role=None, expected_status=None):
        path = f"annotations/{self.id}/{action}/"
        return self.study_client.call_api("post", path, body or {}, role or self.role, expected_status)

    def get_state(self, **query):
        return self.study_client.call_api("get", f"annotations/{self.id}/", query, role=self.role)

    def list_uids(self):
        return sorted(region["uid"] for region in self.get_state()["regions"])

    def build_square_edit(self, uid, left=0):
        square = shapes.create_rectangle(left, 0, left + 10, 10)
        return {"uid": uid, "label": self.label_id, "outline": shapes.to_coordinates(square)}

    def save(self, *edits, base=None, expected_status=None, **body):
        base = self.get_state()["revision"] if base is None else base
        return self.post("save", {"base": base, "edits": edits, **body}, expected_status=expected_status)

    def save_square(self, uid, left=0, **options):
        return self.save(self.build_square_edit(uid, left), **options)

    def submit_square(self, left=0):
        self.post("submit", {"revision": self.save_square("a", left)["revision"]})

    def restore_revision(self, summary_prefix):
        """Restore the oldest history entry whose summary starts with `summary_prefix`."""
        history = self.study_client.call_api("get", f"annotations/{self.id}/history/", role=self.role)["results"]
        entry = next(entry for entry in reversed(history) if entry["summary"].startswith(summary_prefix))
        self.post("restore", {"id": entry["id"]})


@pytest.fixture
def study_client(create_study_client):
    study_client = create_study_client(template="marbling")
    study_client.import_files({f"{seed}.png": create_noise_png(seed) for seed in range(4)})
    return study_client


@pytest.fixture
def expert(study_client):
    return AnnotationClient(study_client, "expert")


def test_restore_adds_a_revision_and_can_be_reversed(expert):
    expert.save_square("a")
    expert.save(expert.build_square_edit("b"), {"uid": "a", "outline": None})
    expert.restore_revision("Drew or changed 1 region")
    assert expert.list_uids() == ["a"]
    expert.restore_revision("Drew or changed 1 region; Deleted")
    assert expert.list_uids() == ["b"]
    assert expert.get_state()["revision"] == 4


def test_save_with_repeated_token_is_applied_once(expert):
    assert [expert.save_square("a", base=0, token="token")["revision"] for _ in range(2)] == [1, 1]


def test_save_on_stale_revision_is_rejected(expert):
    expert.save_square("first tab")
    assert expert.save_square("second tab", base=0, expected_status=409)["refused"] == "stale"
    assert expert.list_uids() == ["first tab"]


def test_rejected_save_can_be_restored(expert):
    expert.save_square("first tab")
    expert.save_square("second tab", base=0, expected_status=409)
    expert.restore_revision("Kept copy")
    assert expert.list_uids() == ["second tab"]


def test_save_of_self_intersecting_polygon_returns_repaired_geometry(expert):
    crossing_edit = {"uid": "a", "label": expert.label_id, "outline": [[[[0, 0], [10, 10], [10, 0], [0, 10]]]]}
    (repaired_edit,) = expert.save(crossing_edit, expert.build_square_edit("b"))["repaired"]
    assert shapes.from_coordinates(repaired_edit["outline"]).area == 50


def test_save_with_archived_label_is_applied(study_client, expert):
    study_client.call_api("patch", f"labels/{expert.label_id}/", {"archived": True})
    expert.save_square("a")
    assert expert.list_uids() == ["a"]


def test_detailed_geometry_is_simplified_only_for_editing(expert):
    angles = np.linspace(0, 2 * np.pi, 6000)
    circle = 20 + 15 * np.c_[np.cos(angles), np.sin(angles)]
    expert.save({"uid": "a", "label": expert.label_id, "outline": [[circle.tolist()]]})
    stored = shapes.from_coordinates(expert.get_state()["regions"][0]["outline"])
    simplified = shapes.from_coordinates(expert.get_state(editing=1)["regions"][0]["outline"])
    assert len(stored.geoms[0].exterior.coords) > 5000
    assert len(simplified.geoms[0].exterior.coords) < 50
    assert stored.hausdorff_distance(simplified) <= 0.75


def test_save_after_submit_is_rejected_as_locked(expert):
    expert.submit_square()
    assert expert.save_square("late", expected_status=409)["refused"] == "locked"


def test_reopen_is_logged_and_clears_ground_truth(study_client, expert):
    expert.submit_square()
    expert.post("reopen")
    assert study_client.study.changes.first().summary.startswith("Reopened")
    assert not expert.get_state()["chosen"]


def test_submit_without_regions_requires_confirmation(expert):
    assert "Nothing here" in expert.post("submit", {"revision": 0}, expected_status=400)["detail"]
    assert expert.post("submit", {"revision": 0, "nothing_here": True})["chosen"]


def test_save_by_another_member_is_forbidden(expert):
    expert.post("save", {"base": 0, "edits": []}, role="owner", expected_status=403)


class TestBlinding:
    @pytest.fixture
    def owner(self, study_client, expert):
        owner = AnnotationClient(study_client, "owner")
        owner.submit_square()
        return owner

    def test_api_before_submit_hides_other_annotation(self, study_client, owner):
        study_client.call_api("get", f"annotations/{owner.id}/", role="expert", expected_status=404)

    def test_export_before_submit_excludes_other_annotation(self, study_client, owner):
        study_client.call_api("post", "exports/", {"format": "coco"}, role="expert", expected_status=400)

    def test_review_page_before_submit_explains_blinding(self, study_client, owner):
        assert "hidden until you submit" in study_client.get_page("review", owner.image_id, role="expert").text

    def test_review_page_after_submit_shows_agreement(self, study_client, owner, expert):
        expert.submit_square(left=5)
        table = study_client.get_page("review", owner.image_id, role="expert").context["agreement"]
        assert [row[-1] for row in table.rows] == [pytest.approx(1 / 3)]


class TestReview:
    @pytest.fixture
    def annotators(self, study_client, expert):
        """Three submitted annotations, of which the third overlaps the others most."""
        study_client.add_member("expert", "third")
        annotators = [expert, AnnotationClient(study_client, "owner"), AnnotationClient(study_client, "third")]
        for annotator, left in zip(annotators, (0, 6, 2), strict=True):
            annotator.submit_square(left)
        return annotators

    def test_ground_truth_without_acceptance_is_most_typical_annotation(self, annotators):
        assert [annotator.get_state()["chosen"] for annotator in annotators] == [False, False, True]

    def test_accepted_annotation_becomes_ground_truth(self, annotators, expert):
        expert.post("review", {"accept": True}, role="third")
        assert [annotator.get_state()["chosen"] for annotator in annotators] == [True, False, False]

    def test_review_of_own_annotation_is_forbidden_for_expert(self, expert):
        expert.submit_square()
        expert.post("review", {"accept": True}, expected_status=403)

    def test_return_without_comment_is_rejected(self, expert):
        expert.submit_square()
        expert.post("review", {"accept": False}, role="owner", expected_status=400)

    def test_return_of_accepted_annotation_shows_comment_to_author(self, study_client, expert):
        expert.submit_square()
        expert.post("review", {"accept": True}, role="owner")
        expert.post("review", {"accept": False, "comment": "Too tight"}, role="owner")
        assert "Too tight" in study_client.get_page("annotate", role="expert").text


class TestAssignment:
    @pytest.fixture
    def usernames(self, study_client):
        return [study_client.add_member("expert", username).username for username in "wxyz"]

    def assign_images(self, study_client, usernames):
        return study_client.call_api("post", "annotations/assign/", {"experts": usernames, "each": 2})["changes"]

    def test_assign_distributes_images_evenly(self, study_client, usernames):
        assert self.assign_images(study_client, usernames) == 8
        pages = [study_client.get_page("annotate", role=username) for username in usernames]
        assert [page.context["pending_count"] for page in pages] == [2] * 4

    def test_repeated_assign_changes_nothing(self, study_client, usernames):
        self.assign_images(study_client, usernames)
        assert self.assign_images(study_client, usernames) == 0


def create_labelme_json(*polygons, image_name="0.png"):
    labelme_shapes = [{"label": "knot", "points": points} for points in polygons]
    return json.dumps({"imagePath": f"..\\{image_name}", "shapes": labelme_shapes})


def import_triangle(study_client, size_px, **options):
    """Import one triangle on the first image, and return the annotation that holds it."""
    study_client.import_files({"a.json": create_labelme_json([[0, 0], [size_px, 0], [size_px, size_px]])}, **options)
    return study_client.study.images.first().annotations.get(is_ground_truth=True)


class TestImport:
    FILES = {
        "a.json": create_labelme_json([[0, 0], [9, 0], [9, 9]], [[1, 1], [2, 2]]),
        "b.json": create_labelme_json(image_name="none.png"),
    }

    def test_import_reports_regions_shapes_without_area_and_missing_images(self, study_client):
        result = study_client.import_files(self.FILES)
        assert result["added"]["region"] == 1
        assert result["without_area"] == 1
        assert len(result["problems"]) == 1

    def test_repeated_import_adds_nothing(self, study_client):
        study_client.import_files(self.FILES)
        assert study_client.import_files(self.FILES)["added"] == {}

    def test_import_of_new_shape_adds_to_imported_annotation(self, study_client):
        annotation = import_triangle(study_client, 9)
        import_triangle(study_client, 5)
        assert annotation.get_regions().count() == 2

    def test_import_with_replace_retains_history_and_members_annotations(self, study_client, expert):
        expert.save_square("by expert")
        annotation = import_triangle(study_client, 9)
        import_triangle(study_client, 5)
        import_triangle(study_client, 4, replace=True)
        assert annotation.get_regions().count() == 1
        assert annotation.get_regions(2).count() == 2
        assert expert.list_uids() == ["by expert"]


@pytest.mark.parametrize("table", [{}, {"t.csv": "image,mask\nimages/a.png,masks/a.png"}], ids=["directory", "table"])
def test_imported_mask_keeps_class_numbers_in_export(create_study_client, table):
    study_client = create_study_client("Masks")
    mask = np.zeros((40, 60), np.uint8)
    mask[5:30, 5:30] = 1
    mask[10:15, 10:15] = 7
    files = {"images/a.png": create_noise_png(0), "masks/a.png": encode_image(mask)} | table
    result = study_client.import_files(files, labels="1=leaf,7=lesion")
    assert result["added"]["photo"] == 1
    assert result["problems"] == []

    job = study_client.call_api("post", "exports/", {"format": "coco"})
    study_client.run_job_to_completion(job)
    coco = json.loads(b"".join(study_client.get_page("download-export", job["id"]).streaming_content))
    assert [(entry["category_id"], entry["area"]) for entry in coco["annotations"]] == [(1, 600), (7, 25)]
    assert [category["name"] for category in coco["categories"]] == ["leaf", "lesion"]


def test_suggest_without_weights_reports_why_it_is_disabled(study_client, expert, without_weights):
    prompt = {"view": [0, 0, 60, 40], "include": [[9, 9]]}
    assert expert.post("suggest", prompt)["state"] == "preparing"
    study_client.run_queued_jobs()
    suggestion = expert.post("suggest", prompt)
    assert suggestion["state"] == "off"
    assert "could not be downloaded" in suggestion["reason"]


@pytest.mark.once
def test_suggest_with_one_click_segments_30_px_knot_in_2448_px_image(create_study_client, require_weights):
    require_weights(pretrained.SAM)
    knot = shapes.create_ellipse(1700, 600, 17, 13, 30)
    texture = generate_smooth_noise(np.random.default_rng(0), (2048, 2448), 3, 4)
    floss = np.array([205, 160, 90]) * (1 + 0.06 * texture[..., None])
    floss[raster.to_mask(knot, 2448, 2048)] = (120, 65, 30)
    rgb = cv2.GaussianBlur(floss, (0, 0), 0.8).clip(0, 255).astype(np.uint8)
    study_client = create_study_client("Floss", "marbling")
    study_client.import_files({"floss.jpg": encode_image(rgb, "JPEG")})
    expert = AnnotationClient(study_client, "expert")
    # The first request queues the full image's embedding, and the second a closer window's.
    for _ in range(3):
        study_client.run_queued_jobs()
        suggestion = expert.post("suggest", {"view": [0, 0, 2448, 2048], "include": [[1700, 600]]})
    assert suggestion["state"] == "ready"
    assert shapes.compute_iou(shapes.from_coordinates(suggestion["outline"]), knot) > 0.85
