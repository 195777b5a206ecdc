"""Segmentation and classification models: training, drafts, region statistics, and pipelines of several models."""

import json

import pytest

from foodqc.synthetic.ham import generate_ham_slice
from foodqc.synthetic.tissue import generate_tissue
from tests.factories import create_noise_png, create_spot_files, create_spot_image, encode_image
from webapp.annotation.models import Region
from webapp.measurements.models import RegionStatistics
from webapp.registry.models import PredictionSource, RegionPrediction
from webapp.registry.selectors.segmentation_dataset import list_annotation_rows

pytestmark = pytest.mark.usefixtures("simulated_clock")

SQUARE_COORDINATES = [[[[0, 0], [20, 0], [20, 20], [0, 20]]]]


def train_version(study_client, target, **params):
    job = study_client.call_api("post", "versions/", {"target": target, "minutes": 0.05} | params)
    return study_client.run_job_to_completion(job)


def run_prediction(study_client, **params):
    return study_client.run_job_to_completion(study_client.call_api("post", "estimates/", params))


def open_draft(study_client, image):
    """Start an annotation of `image` from its current prediction, and return its API path and its regions."""
    annotation = study_client.call_api("post", "annotations/", {"image": image.pk})
    path = f"annotations/{annotation['id']}/"
    study_client.call_api("post", f"{path}draft/")
    return path, study_client.call_api("get", path)["regions"]


def submit_edits(study_client, annotation_path, edits):
    """Apply `edits` to a draft, and submit it."""
    revision = study_client.call_api("post", f"{annotation_path}save/", {"base": 1, "edits": edits})["revision"]
    study_client.call_api("post", f"{annotation_path}submit/", {"revision": revision})


def rank_products(study_client, source_key):
    return study_client.call_api("get", "sources/ranking/", {"by": source_key})


@pytest.fixture
def segmentation_result(study_client):
    """The result of training a segmenter on four of the eight images of `study_client`."""
    study_client.import_files(create_spot_files(), naming="{product}/{sample}", labels="1=knot", px_per_mm=10)
    return train_version(study_client, "regions")


def test_segmentation_training_without_annotations_is_rejected(study_client):
    response = study_client.call_api("post", "versions/", {"target": "regions"}, expected_status=400)
    assert "at least 2 samples" in response["detail"]


def test_segmentation_evaluation_beats_baseline_and_repeats_after_deletion(study_client, segmentation_result):
    assert segmentation_result["metrics"]["iou"] > 0.8 > segmentation_result["baseline"]["iou"]
    assert segmentation_result["tested_on"] == "held_out"
    model = study_client.study.models.get()
    worst_prediction, _ = study_client.get_page("model", model.pk).context["worst_cases"][0]
    assert study_client.get_page("overlay", worst_prediction.pk)["Content-Type"] == "image/jpeg"

    annotated_image = study_client.study.images.filter(annotations__is_ground_truth=True).first()
    study_client.call_api("patch", f"labels/{study_client.study.labels.get().pk}/", {"name": "lump"})
    study_client.call_api("delete", f"images/{annotated_image.pk}/")
    repeat_job = study_client.call_api("post", f"versions/{segmentation_result['id']}/repeat/")
    assert study_client.run_job_to_completion(repeat_job)["metrics"] == segmentation_result["metrics"]
    assert len({(version.sha256, version.folds_sha256) for version in model.versions.all()}) == 1


def test_predicted_regions_are_measured_under_renamed_label(study_client, segmentation_result):
    label = study_client.study.labels.get()
    study_client.call_api("patch", f"labels/{label.pk}/", {"name": "lump"})
    annotated_region_count = Region.objects.count()
    assert run_prediction(study_client, target="regions")["summary"] == "Found the regions of 4 photos."
    assert Region.objects.count() == annotated_region_count
    assert study_client.study.labels.count() == 1

    ranks = rank_products(study_client, f"regions:{label.pk}:count")
    assert [(rank["product"], rank["mean"], rank["samples"]) for rank in ranks] == [
        ("Brand B", 6, 4),
        ("Brand A", 2, 4),
    ]
    mean_area_mm2 = rank_products(study_client, f"regions:{label.pk}:area_mm2")[0]["mean"]
    true_areas_mm2 = [create_spot_image(seed, 6)[1].sum() / 10**2 for seed in (1, 3, 5, 7)]
    assert mean_area_mm2 == pytest.approx(sum(true_areas_mm2) / 4, rel=0.1)
    assert "Lump count" in study_client.get_page("evenness").text
    assert "Size distribution" in study_client.get_page("regions").text


def compare_with_repeat(study_client, version_id):
    """Repeat the training of a version, and return the result of comparing the two versions."""
    repeat_id = study_client.run_job_to_completion(study_client.call_api("post", f"versions/{version_id}/repeat/"))[
        "id"
    ]
    job = study_client.call_api("post", f"versions/{version_id}/compare/", {"other": repeat_id})
    return study_client.run_job_to_completion(job)


def test_segmenter_comparison_uses_iou_of_unseen_images_after_label_rename(study_client, segmentation_result):
    study_client.call_api("patch", f"labels/{study_client.study.labels.get().pk}/", {"name": "lump"})
    new_files = {}
    for seed in range(20, 23):
        rgb, mask = create_spot_image(seed, 4)
        new_files[f"Brand C/lot{seed}.png"] = encode_image(rgb)
        new_files[f"masks/Brand C/lot{seed}.png"] = encode_image(mask)
    study_client.import_files(new_files, naming="{product}/{sample}", labels="1=lump", px_per_mm=10)

    result = compare_with_repeat(study_client, segmentation_result["id"])
    assert (result["measure"], result["samples"], result["difference"]) == ("1 − IoU", 3, 0)
    assert all(row["first"] == row["second"] > 0.7 for row in result["rows"])
    assert (
        "IoU of v2"
        in study_client.get_page("version-comparison", study_client.study.models.get().pk, first=1, second=2).text
    )


def import_tissue_images(study_client, seeds):
    """Import a generated micrograph for each of `seeds`, and return the images."""
    files = {f"A/{seed}.png": encode_image(generate_tissue(seed, size_px=260).rgb) for seed in seeds}
    study_client.import_files(files, naming="{product}/{sample}")
    return list(study_client.study.images.filter(path__in=files))


@pytest.fixture
def tissue_client(create_study_client):
    """A tissue study of five images, whose elements the threshold has predicted."""
    client = create_study_client(template="tissue")
    import_tissue_images(client, range(5))
    return client


def get_label_ids(study_client):
    return dict(study_client.study.labels.values_list("name", "pk"))


def test_annotation_ordered_by_uncertainty_starts_with_most_uncertain_image(tissue_client):
    tissue_client.post_form("set-order", informative_first="on")
    prediction = RegionPrediction.objects.filter(is_current=True).last()
    RegionPrediction.objects.filter(pk=prediction.pk).update(uncertainty=0.99)
    tissue_client.post_form("begin-outlining")
    assert prediction.image.annotations.exists()


def test_draft_becomes_training_data_only_when_submitted(study_client, segmentation_result):
    run_prediction(study_client, target="regions")
    label = study_client.study.labels.get()
    prediction = RegionPrediction.objects.filter(is_current=True).last()
    path, draft_regions = open_draft(study_client, prediction.image)
    assert len(draft_regions) == len(prediction.parse_regions()) > 0

    deletions = [{"uid": region["uid"]} for region in draft_regions]
    addition = {"uid": "drawn", "label": label.pk, "outline": SQUARE_COORDINATES}
    study_client.call_api("post", f"{path}save/", {"base": 1, "edits": [*deletions, addition]})
    _, reopened_regions = open_draft(study_client, prediction.image)
    assert [region["uid"] for region in reopened_regions] == ["drawn"]
    assert len(list_annotation_rows(study_client.study)) == 4

    study_client.call_api("post", f"{path}submit/", {"revision": 2})
    run_prediction(study_client, replace=True)
    assert len(list_annotation_rows(study_client.study)) == 5
    statistics = RegionStatistics.objects.get(image=prediction.image)
    assert statistics.prediction is None
    assert statistics.values[f"l{label.pk}"]["area"] == 400


def test_tissue_import_measures_unclassified_elements(tissue_client):
    assert {source["heading"].split()[0] for source in tissue_client.call_api("get", "sources/")} == {"Element"}
    assert set(RegionPrediction.objects.values_list("source", flat=True)) == {PredictionSource.TISSUE_THRESHOLD}


def test_tissue_threshold_with_same_settings_reuses_predictions(tissue_client):
    assert run_prediction(tissue_client, replace=True)["summary"] == "Found the regions of 0 photos."
    assert RegionPrediction.objects.count() == 5


def classify_elements_by_area(tissue_client, images):
    """Submit an annotation of each of `images`, in which large elements are cells and the others are spaces."""
    label_ids = get_label_ids(tissue_client)
    for image in images:
        path, regions = open_draft(tissue_client, image)
        areas_px = dict(Region.objects.values_list("uid", "area_px"))
        edits = [
            region | {"label": label_ids["cell" if areas_px[region["uid"]] > 1200 else "space"]} for region in regions
        ]
        submit_edits(tissue_client, path, edits)


@pytest.fixture
def classification_result(tissue_client):
    """The result of training a classifier on four images of `tissue_client`."""
    classify_elements_by_area(tissue_client, list(tissue_client.study.images.all())[:4])
    return train_version(tissue_client, "classes", method="rbnn")


def get_unannotated_image(study_client):
    return study_client.study.images.get(annotations=None)


def test_classifier_labels_every_predicted_element(tissue_client, classification_result):
    assert classification_result["metrics"]["f1"] > 0.9
    assert "Confusion matrix" in tissue_client.get_page("model", tissue_client.study.models.get().pk).text
    label_ids = get_label_ids(tissue_client)
    assert rank_products(tissue_client, f"regions:{label_ids['cell']}:count")[0]["samples"] == 4

    image = get_unannotated_image(tissue_client)
    element_count = RegionStatistics.objects.get(image=image).values[f"l{label_ids['element']}"]["count"]
    run_prediction(tissue_client, target="classes")
    values = RegionStatistics.objects.get(image=image).values
    assert set(values) == {f"l{label_ids['cell']}", f"l{label_ids['space']}"}
    assert sum(statistics["count"] for statistics in values.values()) == element_count


def test_classifier_comparison_uses_misclassification_rate_of_unseen_images(tissue_client, classification_result):
    classify_elements_by_area(tissue_client, import_tissue_images(tissue_client, range(5, 8)))
    result = compare_with_repeat(tissue_client, classification_result["id"])
    assert (result["measure"], result["samples"], result["difference"]) == ("Misclassification rate", 3, 0)
    mean_accuracy = sum(row["first"] for row in result["rows"]) / 3
    assert mean_accuracy > 0.9
    assert result["errors"] == pytest.approx([1 - mean_accuracy] * 2)


def test_classified_annotation_is_measured_but_not_listed(tissue_client, classification_result):
    image = get_unannotated_image(tissue_client)
    path, _ = open_draft(tissue_client, image)
    tissue_client.call_api("post", f"{path}submit/", {"revision": 1})
    assert run_prediction(tissue_client, target="classes")["summary"] == "Found the regions of 1 photo."
    assert run_prediction(tissue_client, target="classes")["summary"] == "Found the regions of 0 photos."

    prediction = RegionStatistics.objects.get(image=image).prediction
    assert prediction.matches_annotation(image.annotations.get())
    assert prediction.pk not in [row["id"] for row in tissue_client.call_api("get", "findings/")["results"]]


@pytest.mark.once
def test_ham_upload_is_segmented_and_each_muscle_estimated(create_study_client):
    client = create_study_client(template="ham")
    files = {}
    for seed in range(10):
        ham_slice = generate_ham_slice(seed, marbling_pct=[2 + seed, 3, 14], height=240)
        shapes = [{"label": name, "points": points.tolist()} for name, points in ham_slice.muscles.items()]
        files[f"{seed}.png"] = encode_image(ham_slice.rgb)
        files[f"{seed}.json"] = json.dumps({"shapes": shapes})
    client.import_files(files)
    rater = client.study.raters.create(name="r", key="r")
    marbling = client.study.attributes.get()
    for region in Region.objects.all():
        image = region.annotation.image
        fat_pct_by_muscle = {"biceps femoris": 2 + int(image.path[0]), "semimembranosus": 3, "semitendinosus": 14}
        score = fat_pct_by_muscle[region.label.name] / 2
        client.study.scores.create(image=image, region=region, attribute=marbling, rater=rater, value=score)
    train_version(client, "regions", minutes=0.15)
    version_id = train_version(client, "marbling", method="texture-svr")["id"]
    client.call_api("post", f"versions/{version_id}/promote/")

    new_slice = generate_ham_slice(50, marbling_pct=[8, 3, 14], height=240)
    (image_id,) = client.import_files({"new.png": encode_image(new_slice.rgb)})["images"]
    estimates = client.call_api("get", "estimates/", {"image": image_id})["results"]
    expected_scores = {"biceps femoris": 4, "semimembranosus": 1.5, "semitendinosus": 7}
    assert {estimate["label"]: estimate["value"] for estimate in estimates} == pytest.approx(expected_scores, abs=2)


def test_evenness_page_shows_band_of_cv_between_images(study_client):
    files = {}
    for index, size_px in enumerate((10, 10, 12)):
        square = {"label": "knot", "points": [[0, 0], [size_px, size_px]], "shape_type": "rectangle"}
        files[f"A/{index}.png"] = create_noise_png(index)
        files[f"A/{index}.json"] = json.dumps({"shapes": [square]})
    study_client.import_files(files, naming="{product}/{sample}")
    cells = dict(study_client.get_page("evenness").context["between_table"].rows)
    assert cells["Knot count"].value == 0
    assert cells["Knot total area (px)"].text == "22.2 (20 to 30%)"
