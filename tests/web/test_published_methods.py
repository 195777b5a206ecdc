"""The methods of the ham, sauce and fibrosity papers, from their generated demo studies to their pages."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from foodqc.runtime import pretrained
from foodqc.synthetic.ham import generate_ham_slice
from foodqc.synthetic.steak import generate_steak
from tests.factories import encode_image
from webapp.demo import fibrosity, ham, sauce
from webapp.demo.builder import DemoBuilder
from webapp.jobs.models import JobStatus
from webapp.registry.job_kinds import HEAT_MAP, TRAIN

pytestmark = pytest.mark.once


@pytest.fixture
def create_demo_client(create_study_client, tmp_path):
    """A function that builds the study of a demo module, and leaves its training jobs queued."""

    def create_client(demo_module):
        client = create_study_client(template=demo_module.TEMPLATE)
        image_directory = tmp_path / "images"
        image_directory.mkdir()
        demo_module.populate_study(DemoBuilder(client.study, client.users, image_directory))
        return client

    return create_client


def run_jobs_successfully(client):
    client.run_queued_jobs()
    assert not list(client.study.jobs.exclude(status=JobStatus.DONE).values_list("error", flat=True))


def test_ham_models_from_outlines_and_automatic_squares_estimate_each_muscle(create_demo_client):
    client = create_demo_client(ham)
    client.study.jobs.filter(params__task="segment").delete()  # test_regions.py covers the segmentation stage.
    run_jobs_successfully(client)
    outline_version, square_version = client.study.models.get().versions.all()
    assert outline_version.folds_sha256 == square_version.folds_sha256
    assert outline_version.evaluation["samples"] == 21
    assert len(outline_version.snapshot) == 63
    assert not outline_version.is_weak
    assert not square_version.is_weak
    context = client.get_page("version", outline_version.model_id, outline_version.number).context
    assert [row[0] for row in context["region_table"].rows] == ["biceps femoris", "semimembranosus", "semitendinosus"]
    assert "Automatically located square" in str(context["leaderboard"].rows)

    client.import_files({"new.png": encode_image(generate_ham_slice(99, marbling_pct=(8, 2, 18)).rgb)})
    job = client.call_api("post", "estimates/", {"target": "marbling", "version": square_version.number})
    client.run_job_to_completion(job)
    estimates = dict(square_version.estimates.filter(image__path="new.png").values_list("label", "value"))
    assert estimates["semimembranosus"] < estimates["biceps femoris"] < estimates["semitendinosus"]


def test_ham_feature_comparison_has_error_for_each_combination(create_demo_client):
    client = create_demo_client(ham)
    client.study.jobs.filter(kind=TRAIN.name).delete()
    client.post_form(
        "compare-features",
        target="marbling",
        area="centroid-square",
        space="lab",
        regressors=["linear", "svr"],
        features=["means", "lbp"],
    )
    run_jobs_successfully(client)
    rows = client.get_page("compare-features").context["mae_table"].rows
    assert [name.value for name, _, _ in rows] == ["means", "lbp"]
    assert all(linear_mae > 0 and svr_mae > 0 for _, linear_mae, svr_mae in rows)


def test_sauce_model_estimates_from_readings_on_page_and_api(create_demo_client):
    client = create_demo_client(sauce)
    client.study.jobs.filter(params__method="shallow-cnn").delete()
    run_jobs_successfully(client)
    version = client.study.models.get().versions.get()
    assert not version.is_weak
    assert list(version.evaluation["importance"]) == ["L", "a", "b"]

    saltiest_row = max(version.snapshot, key=lambda row: row["true"])
    decimal_comma_texts = [f"{reading:.2f}".replace(".", ",") for reading in saltiest_row["readings"]]
    page_estimate = client.get_page("model", version.model_id, reading=decimal_comma_texts).context["reading_estimate"]
    assert page_estimate.value == pytest.approx(saltiest_row["true"], abs=0.6)
    assert client.get_page("model", version.model_id, reading=["1", "x", "3"]).context["reading_error"]

    api_path = f"versions/{version.pk}/estimate/"
    api_estimate = client.call_api("get", api_path, {"reading": saltiest_row["readings"]})
    assert api_estimate["value"] == pytest.approx(page_estimate.value, abs=0.01)
    assert client.call_api("get", api_path, {"reading": [0, -90, 0]})["unfamiliar"]


def test_readings_model_with_input_as_target_is_rejected(study_client):
    study_client.import_files({"readings.csv": "sample,L,a,b\ns1,50,10,20"})
    response = study_client.call_api("post", "versions/", {"target": "L", "method": "colour-ann"}, expected_status=400)
    assert "own inputs" in response["detail"]


def test_training_on_rater_without_scores_is_rejected(trained_study_client):
    params = {"target": "marbling", "method": "texture-svr", "rater": "nobody"}
    assert "no scores" in trained_study_client.call_api("post", "versions/", params, expected_status=400)["detail"]


def test_fibrosity_model_of_one_rater_is_trained_and_probed(create_demo_client, require_weights):
    require_weights(pretrained.RESNET18)
    client = create_demo_client(fibrosity)
    client.study.jobs.filter(kind=TRAIN.name).delete()
    params = {
        "target": "fibrosity",
        "method": "resnet18-head",
        "minutes": 0.05,
        "settings": {"input_px": 160},
        "rater": "simulated rater 1",
    }
    client.run_job_to_completion(client.call_api("post", "versions/", params))
    version = client.study.models.get().versions.get()
    row = version.snapshot[0]
    rater_scores = client.study.scores.filter(rater__name="Simulated rater 1", image=row["image"])
    assert row["true"] == sum(score.value for score in rater_scores) / 2
    assert not version.is_weak

    client.post_form("probe", version.model_id, 1)
    run_jobs_successfully(client)
    results = client.get_page("probe", version.model_id, 1).context["results"]
    assert len(results) == 30
    assert all(result.min <= result.mean <= result.max for result in results)


def request_heat_map(client, estimate):
    """Request the heat map of `estimate` as a manager, run its job, request it again, and return that page."""
    url = f"{client.get_url('heat-map', client.version.model_id, 1)}?estimate={estimate.pk}"
    manager_client = client.get_client("manager")
    manager_client.post(url)
    run_jobs_successfully(client)
    return manager_client.post(url)


def test_heat_map_requested_twice_is_computed_once(trained_study_client):
    page = request_heat_map(trained_study_client, trained_study_client.version.estimates.first())
    assert page.context["heat_map_base64"] in page.text
    assert trained_study_client.study.jobs.filter(kind=HEAT_MAP.name).count() == 1


def read_tint(page):
    """Return red minus blue of the page's heat map: positive where a part raises the estimate, negative where it lowers it."""
    jpeg = base64.b64decode(page.context["heat_map_base64"])
    rgb = np.asarray(Image.open(io.BytesIO(jpeg)), float)
    return rgb[..., 0] - rgb[..., 2]


def import_and_estimate(client, rgb):
    client.import_files({"new.png": encode_image(rgb)}, estimate_with=client.version.pk)
    return client.version.estimates.get(image__path="new.png")


def test_heat_map_of_known_function_has_its_effects_in_their_cells(trained_study_client, monkeypatch):
    # The specimen has 5 × 5 cells of 40 × 30 px. Neither patch lies on a diagonal or a centre line.
    rgb = np.zeros((200, 300, 3), np.uint8)
    rgb[25:175, 50:250] = (150, 60, 60)
    white_patch = np.s_[33:47, 180:200]  # 280 px, in row 0 and column 3.
    green_patch = np.s_[123:137, 65:75]  # 140 px, in row 3 and column 0.
    rgb[white_patch] = (240, 240, 240)
    rgb[green_patch] = (60, 150, 60)
    estimate = import_and_estimate(trained_study_client, rgb)

    def predict_white_minus_green(regressor, inputs, context):
        red, green, blue = np.asarray(Image.open(inputs[0].file.open()), int).transpose(2, 0, 1)
        return np.array([np.sum(blue > 150) - np.sum(green > red + 40)]) / 100

    monkeypatch.setattr(trained_study_client.version.method_class, "predict", predict_white_minus_green)
    page = request_heat_map(trained_study_client, estimate)
    assert page.context["result"].max_increase == pytest.approx(2.8)
    assert page.context["result"].max_decrease == pytest.approx(1.4)

    tint = read_tint(page)
    assert tint[white_patch].mean() > 140
    assert -100 < tint[green_patch].mean() < -60
    is_far_from_both_cells = np.ones(tint.shape, bool)
    is_far_from_both_cells[5:75, 150:230] = False
    is_far_from_both_cells[95:165, 30:110] = False
    assert np.abs(tint[is_far_from_both_cells]).max() < 10


def test_heat_map_with_only_positive_effects_reports_no_decrease(trained_study_client, monkeypatch):
    rgb = np.zeros((200, 300, 3), np.uint8)
    rgb[25:175, 50:250] = (150, 60, 60)
    rgb[25:175:4, 50:250] = (240, 240, 240)
    estimate = import_and_estimate(trained_study_client, rgb)

    def predict_white_area(regressor, inputs, context):
        return np.array([np.sum(np.asarray(Image.open(inputs[0].file.open()))[..., 2] > 200) / 100])

    monkeypatch.setattr(trained_study_client.version.method_class, "predict", predict_white_area)
    result = request_heat_map(trained_study_client, estimate).context["result"]
    assert result.max_increase > 0
    assert result.max_decrease == 0


def test_heat_map_of_trained_model_is_strongest_on_marbled_part_of_muscle(trained_study_client):
    marbled_window = np.s_[85:112, 50:85]
    rgb = generate_steak(90, marbling_pct=0.1, width=200).rgb
    rgb[marbled_window] = generate_steak(90, marbling_pct=35, width=200).rgb[marbled_window]
    tint = read_tint(request_heat_map(trained_study_client, import_and_estimate(trained_study_client, rgb)))
    lean_windows = [np.s_[45:72, 50:85], np.s_[45:72, 115:150], np.s_[85:112, 115:150]]
    assert tint[marbled_window].mean() > 1.5 * max(abs(tint[window].mean()) for window in lean_windows)
