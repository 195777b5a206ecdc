"""Blind scoring rounds, reference images and the comparison of raters."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from foodqc.imaging.preprocess import orient_image
from tests.factories import create_noise_png, encode_image
from webapp.scoring.services.rounds import open_round
from webapp.studies.selectors.values import compute_image_values

GRADIENT_RGB = np.dstack([*np.mgrid[:40, :60] * 4, np.zeros((40, 60))]).astype(np.uint8)
GRADIENT_PATH = "SecretBrand/a.jpg"
IMAGE_COUNT = 12
EXIF_DESCRIPTION_TAG = 270


@pytest.fixture
def study_client(create_study_client):
    """A study whose product name, file names and EXIF data all contain "secret"."""
    study_client = create_study_client(template="marbling")
    exif = Image.Exif()
    exif[EXIF_DESCRIPTION_TAG] = "SecretBrand"
    files = {f"SecretBrand/secret{seed}.png": create_noise_png(seed) for seed in range(IMAGE_COUNT - 1)}
    files[GRADIENT_PATH] = encode_image(GRADIENT_RGB, "JPEG", exif=exif)
    study_client.import_files(files, naming="{product}/{sample}")
    return study_client


@pytest.fixture
def attribute(study_client):
    return study_client.study.attributes.get()


@pytest.fixture
def scoring_round(study_client):
    return post_round(study_client)


def post_round(study_client, roles=("owner", "expert"), **form):
    rater_ids = [study_client.users[role].pk for role in roles]
    study_client.post_form("rounds", attribute=study_client.study.attributes.get().pk, raters=rater_ids, **form)
    return study_client.study.rounds.first()


def post_answer(study_client, scoring_round, position, value, role="expert", expected_status=None):
    body = {"position": position, "value": value}
    return study_client.call_api("post", f"rounds/{scoring_round.pk}/answer/", body, role, expected_status)


def get_presented_image(study_client, scoring_round, position, role=None):
    response = study_client.get_page("presentation-image", scoring_round.pk, position, role=role)
    return Image.open(io.BytesIO(response.content))


def test_responses_to_rater_do_not_identify_images(study_client, scoring_round):
    responses = [
        study_client.get_page(name, scoring_round.pk, role="expert") for name in ("scorer", "api-rounds-pictures")
    ]
    responses += [
        study_client.get_page("presentation-image", scoring_round.pk, position, role="expert")
        for position in range(1, IMAGE_COUNT + 1)
    ]
    assert not any(b"secret" in (response.content + response.serialize_headers()).lower() for response in responses)


def test_open_round_hides_other_raters_answers(study_client, scoring_round):
    post_answer(study_client, scoring_round, 1, 7.5, role="owner")
    presentations = study_client.get_page("api-rounds-pictures", scoring_round.pk, role="expert").json()
    assert {presentation["value"] for presentation in presentations} == {None}
    assert study_client.call_api("get", "scores/", role="expert")["count"] == 0
    assert study_client.client.get(study_client.get_url("round-record", scoring_round.pk)).status_code == 404


def test_raters_get_same_images_in_different_orders(study_client, scoring_round):
    image_ids = scoring_round.presentations.values_list("image", flat=True)
    owner_order = list(image_ids.filter(user=study_client.owner))
    expert_order = list(image_ids.filter(user=study_client.users["expert"]))
    assert owner_order != expert_order
    assert sorted(owner_order) == sorted(expert_order)


def test_presented_image_has_recorded_orientation(study_client, scoring_round):
    presentation = scoring_round.presentations.get(user=study_client.owner, image__path=GRADIENT_PATH)
    rgb = np.array(get_presented_image(study_client, scoring_round, presentation.position), float)
    assert np.abs(rgb - orient_image(GRADIENT_RGB, presentation.orientation)).mean() < 3


def test_eight_rounds_use_all_eight_orientations(study_client, attribute):
    image = study_client.study.images.first()
    rounds = [open_round(study_client.study, None, attribute, [study_client.owner]) for _ in range(8)]
    assert {scoring_round.presentations.get(image=image).orientation for scoring_round in rounds} == set(range(8))


@pytest.mark.parametrize(("value", "expected_error"), [(4.2, "steps of 0.5"), (11, "above the highest")])
def test_answer_off_scale_is_rejected(study_client, scoring_round, value, expected_error):
    assert expected_error in post_answer(study_client, scoring_round, 3, value, expected_status=400)["detail"]


def test_close_round_stores_latest_answers_that_have_values(study_client, scoring_round):
    for position, value in ((1, 3), (1, 4.5), (2, None)):
        post_answer(study_client, scoring_round, position, value)
    study_client.post_form("close-round", scoring_round.pk)
    scores = study_client.study.scores.values_list("rater__user", "round", "value")
    assert list(scores) == [(study_client.users["expert"].pk, "Round 1", 4.5)]


def test_answer_after_close_is_rejected(study_client, scoring_round):
    study_client.post_form("close-round", scoring_round.pk)
    assert "closed" in post_answer(study_client, scoring_round, 3, 1, expected_status=400)["detail"]


class TestRegionRounds:
    @pytest.fixture(autouse=True)
    def import_muscles(self, study_client):
        rectangles = [
            {"label": "muscle", "shape_type": "rectangle", "points": [[left, 0], [left + 20, 20]]} for left in (0, 30)
        ]
        study_client.import_files({"SecretBrand/a.json": json.dumps({"shapes": rectangles})})

    def post_muscle_round(self, study_client, **form):
        return post_round(study_client, ["expert"], labels=study_client.study.labels.get(name="muscle").pk, **form)

    def score_muscles(self, study_client, values, **form):
        scoring_round = self.post_muscle_round(study_client, **form)
        for position, value in enumerate(values, start=1):
            post_answer(study_client, scoring_round, position, value)
        study_client.post_form("close-round", scoring_round.pk)

    @pytest.mark.parametrize("form", [{}, {"consensus": "on"}], ids=["individual", "consensus"])
    def test_presented_image_is_cropped_to_region(self, study_client, form):
        scoring_round = self.post_muscle_round(study_client, **form)
        assert max(get_presented_image(study_client, scoring_round, 1, role="expert").size) < 30

    def test_image_value_is_mean_of_region_scores(self, study_client, attribute):
        self.score_muscles(study_client, (2, 4))
        assert compute_image_values(attribute) == {study_client.study.images.get(path=GRADIENT_PATH).pk: 3}

    def test_consensus_overrides_individual_scores(self, study_client, attribute):
        self.score_muscles(study_client, (2, 4))
        self.score_muscles(study_client, (8, 9), consensus="on")
        assert compute_image_values(attribute) == {study_client.study.images.get(path=GRADIENT_PATH).pk: 8.5}


class TestReferenceImage:
    @pytest.fixture
    def reference_image(self, study_client, attribute):
        image_id = study_client.study.images.first().pk
        study_client.post_form("references", attribute=attribute.pk, image=image_id, value=5)
        return attribute.references.get()

    def test_new_round_excludes_reference(self, study_client, reference_image):
        assert post_round(study_client).presentations.count() == 2 * (IMAGE_COUNT - 1)

    def test_scoring_page_shows_reference(self, study_client, reference_image):
        page = study_client.get_page("scorer", post_round(study_client).pk)
        assert study_client.get_url("reference-image", reference_image.pk) in page.text


def test_rater_comparison_on_beet_panel_finds_both_rater_groups(create_study_client, reference_directory):
    study_client = create_study_client("Beet")
    directory = reference_directory / "data/beet-panel-scores"
    image_paths = (directory / "images").iterdir()
    files = {f"images/{path.name}": create_noise_png(seed, (4, 4)) for seed, path in enumerate(image_paths)}
    files["ratings.csv"] = (directory / "ratings.csv").read_bytes()
    assert study_client.import_files(files)["added"]["score"] == 1995
    context = study_client.get_page("raters").context
    assert len(context["rater_table"].rows) == 29
    groups = [group for group, form, _, icc, *_ in context["icc_table"].rows if form == "ICC2" and 0.8 < icc < 1]
    assert [group.split()[0] for group in groups] == ["17", "12"]
