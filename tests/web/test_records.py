"""Creating, editing, listing, deleting and restoring a study's records."""

import io
from types import SimpleNamespace

import openpyxl
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.factories import create_noise_png
from webapp.dashboard.views import images as image_views
from webapp.measurements.kinds.base import list_kinds
from webapp.scoring.services.rounds import open_round, record_answer
from webapp.studies.listings import RECORD_LISTINGS

NAMING = "{product}/{sample}"


def create_study_files(image_count, first_index=0):
    """Return images of the alternating products P0 and P1, with a `fat` score and a `brix` reading for each."""
    indices = range(first_index, first_index + image_count)
    images = {f"P{index % 2}/s{index}.png": create_noise_png(index, (8, 8)) for index in indices}
    return images | {
        "1.csv": "image,fat\n" + "".join(f"{path},3\n" for path in images),
        "2.csv": "sample,brix\n" + "".join(f"s{index},4\n" for index in indices),
    }


@pytest.fixture
def study(study_client):
    """The study of `study_client`, with four scored images."""
    study_client.import_files(create_study_files(4), naming=NAMING)
    return study_client.study


def count_records(study):
    return {kind: listing.model.objects.filter(study=study).count() for kind, listing in RECORD_LISTINGS.items()}


def test_record_when_created_stores_its_author(study_client):
    study_client.post_form("products-new", name="Brand A", role="expert")
    assert study_client.study.products.get().created_by == study_client.users["expert"]


def test_record_when_edited_shows_old_and_new_value(study_client):
    study_client.post_form("products-new", name="Brand A", role="expert")
    product_id = study_client.study.products.get().pk
    study_client.post_form("products-edit", product_id, name="Brand B")
    assert "name Brand A → Brand B" in study_client.get_page("products-edit", product_id).text
    assert study_client.study.products.get().created_by == study_client.users["expert"]


def test_product_with_other_spelling_of_existing_name_is_rejected(study_client):
    study_client.post_form("products-new", name="Brand A")
    assert "already named" in study_client.post_form("products-new", name=" brand_a ").text
    assert study_client.study.products.count() == 1


@pytest.fixture
def counts_without_one_score(study_client, study):
    """The record counts after one score of product P0 was deleted."""
    study_client.post_form("scores-bulk", action="delete", id=study.scores.get(image__path="P0/s0.png").pk)
    return count_records(study)


def delete_product(study_client, name):
    return study_client.post_form("products-bulk", action="delete", id=study_client.study.products.get(name=name).pk)


def test_delete_product_cascades_to_dependants(study_client, study, counts_without_one_score):
    assert "with 2 samples, 2 images, 2 readings, 1 score" in delete_product(study_client, "P0").text
    expected_counts = {"products": 1, "samples": 2, "images": 2, "readings": 2, "scores": 2}
    assert count_records(study) == counts_without_one_score | expected_counts


def test_undo_restores_only_records_of_that_deletion(study_client, study, counts_without_one_score):
    delete_product(study_client, "P0")
    study_client.post_form("undo", study.changes.first().pk)
    assert count_records(study) == counts_without_one_score


def undo_change(study_client, change, **options):
    return study_client.call_api("post", f"changes/{change['id']}/undo/", **options)


def test_undo_with_parent_deleted_later_is_rejected_until_parent_is_restored(study_client, study):
    image = study.images.first()
    image_deletion = study_client.call_api("delete", f"images/{image.pk}/")
    sample_deletion = study_client.call_api("delete", f"samples/{image.sample_id}/")
    assert "sample was deleted later" in undo_change(study_client, image_deletion, expected_status=400)["detail"]
    undo_change(study_client, sample_deletion)
    undo_change(study_client, image_deletion)


def test_undo_after_same_image_was_imported_again_is_rejected(study_client, study):
    image_deletion = study_client.call_api("delete", f"images/{study.images.first().pk}/")
    study_client.import_files({"again.png": create_noise_png(0, (8, 8))})
    assert "added again" in undo_change(study_client, image_deletion, expected_status=400)["detail"]


def test_bulk_assign_to_all_changes_only_matching_images(study_client, study):
    form = {"action": "assign", "all": "2", "set-product": "New", "set-px_per_mm": "5"}
    study_client.client.post(study.get_url("images-bulk") + "?q=P1", form)
    rows = study.images.values_list("sample__product__name", "sample__name", "px_per_mm")
    assert list(rows) == [("P0", "s0", None), ("P0", "s2", None), ("New", "s1", 5), ("New", "s3", 5)]


def test_bulk_delete_with_invalid_filter_deletes_nothing(study_client, study):
    study_client.client.post(study.get_url("images-bulk") + "?product=999999", {"action": "delete", "all": "1"})
    assert study.images.count() == 4


def test_image_list_with_search_and_product_filter_matches_both(study_client, study):
    response = study_client.call_api("get", "images/", {"product": study.products.get(name="P1").pk, "q": "S3"})
    assert [image["path"] for image in response["results"]] == ["P1/s3.png"]


def test_image_list_without_scores_excludes_scored_images(study_client, study):
    assert study_client.call_api("get", "images/", {"without": "scores"})["count"] == 0


def test_score_list_with_product_filter_excludes_other_products(study_client, study):
    assert study_client.call_api("get", "scores/", {"product": study.products.get(name="P1").pk})["count"] == 2


def test_set_scale_with_size_scope_changes_images_of_that_size(study_client, study):
    study_client.import_files({"other.png": create_noise_png(99)})
    study_client.post_form("set-scale", study.images.get(path="P0/s0.png").pk, px_per_mm="19.4", scope="size")
    assert study.images.filter(px_per_mm=19.4).count() == 4


@pytest.mark.parametrize("value", [11, "nan", "1e999", "x", None])
def test_score_outside_attribute_range_is_rejected(study_client, study, value):
    attribute = study_client.call_api("post", "attributes/", {"name": "colour", "minimum": 0, "maximum": 10})
    body = {"image": study.images.first().pk, "attribute": attribute["id"], "value": value}
    assert "value" in study_client.call_api("post", "scores/", body, expected_status=400)


@pytest.fixture
def leader_score(study_client, study):
    body = {"image": study.images.first().pk, "attribute": study.attributes.get(name="fat").pk, "value": 1}
    return study.scores.get(pk=study_client.call_api("post", "scores/", body, role="leader")["id"])


def test_score_of_other_member_cannot_be_edited_or_deleted(study_client, leader_score):
    study_client.call_api("patch", f"scores/{leader_score.pk}/", {"value": 2}, role="expert", expected_status=403)
    study_client.call_api("delete", f"scores/{leader_score.pk}/", role="expert", expected_status=403)


def test_score_edited_by_its_rater_is_saved(study_client, leader_score):
    assert study_client.call_api("patch", f"scores/{leader_score.pk}/", {"value": 2}, role="leader")["value"] == 2


@pytest.mark.parametrize("kind", ["attributes", "images", "samples", "products"])
def test_delete_parent_of_other_members_score_is_forbidden(study_client, study, leader_score, kind):
    sample = leader_score.image.sample
    parent_ids = {
        "attributes": leader_score.attribute_id,
        "images": leader_score.image_id,
        "samples": sample.pk,
        "products": sample.product_id,
    }
    initial_counts = count_records(study)
    response = study_client.call_api("delete", f"{kind}/{parent_ids[kind]}/", role="expert", expected_status=403)
    assert "Only an owner" in response["detail"]
    assert study_client.post_form(f"{kind}-bulk", role="expert", action="delete", all="1").status_code == 403
    assert count_records(study) == initial_counts
    assert not study.changes.filter(action="deleted").exists()


@pytest.mark.parametrize("role", ["leader", "owner"])
def test_undo_of_deleted_score_is_allowed_only_for_rater_or_owner(study_client, study, leader_score, role):
    deletion = study_client.call_api("delete", f"attributes/{leader_score.attribute_id}/", role=role)
    undo_change(study_client, deletion, role="expert", expected_status=403)
    assert not study.scores.filter(pk=leader_score.pk).exists()
    undo_change(study_client, deletion, role=role)
    assert study.scores.filter(pk=leader_score.pk).exists()


@pytest.fixture
def expert_presentations(study_client, study):
    """The expert's presentations in an open round of the attribute `gloss`. Only the first is answered."""
    attribute = study.attributes.create(name="gloss", minimum=1, maximum=5)
    expert = study_client.users["expert"]
    scoring_round = open_round(study, study_client.owner, attribute, [expert, study_client.owner])
    presentations = list(scoring_round.presentations.filter(user=expert))
    record_answer(presentations[0], 3)
    return presentations


def test_delete_parent_of_other_members_open_answer_is_forbidden(study_client, study, expert_presentations):
    attribute_id = study.attributes.get(name="gloss").pk
    study_client.call_api("delete", f"attributes/{attribute_id}/", role="leader", expected_status=403)
    study_client.call_api("delete", f"images/{expert_presentations[0].image_id}/", role="leader", expected_status=403)


def test_delete_image_without_other_members_open_answer_is_allowed(study_client, expert_presentations):
    answered, unanswered = expert_presentations[:2]
    study_client.call_api("delete", f"images/{unanswered.image_id}/", role="leader")
    study_client.call_api("delete", f"images/{answered.image_id}/", role="expert")


def test_record_list_escapes_html_in_names(study_client):
    study_client.post_form("products-new", name="=<b>x</b>")
    assert "<b>x" not in study_client.get_page("products").text


def test_xlsx_download_stores_formula_like_name_as_text(study_client):
    study_client.post_form("products-new", name="=<b>x</b>")
    response = study_client.get_page("products", download="products.xlsx")
    cell = openpyxl.load_workbook(io.BytesIO(b"".join(response.streaming_content))).active["A2"]
    assert cell.value == "=<b>x</b>"
    assert cell.data_type == "s"


def count_list_queries(study_client):
    api_url_names = [f"api-{kind}-list" for kind in RECORD_LISTINGS]
    query_counts = {}
    for url_name in [*RECORD_LISTINGS, *api_url_names, "study", "history", "jobs", "by-one"]:
        with CaptureQueriesContext(connection) as queries:
            study_client.get_page(url_name)
        query_counts[url_name] = len(queries)
    return query_counts


def test_list_query_count_is_independent_of_row_count(study_client, study):
    expected_counts = count_list_queries(study_client)
    study_client.import_files(create_study_files(12, first_index=4), naming=NAMING)
    assert count_list_queries(study_client) == expected_counts


def test_image_page_links_to_overlay_of_each_measurement_kind(study_client, study, monkeypatch):
    other_kind = SimpleNamespace(name="tissue", noun="trial")  # `name` must be an existing URL name.
    monkeypatch.setattr(image_views, "list_kinds", lambda: [*list_kinds(), other_kind])
    image_id = study.images.first().pk
    page = study_client.get_page("image", image_id).text
    assert f'href="{study.get_url("pores")}?image={image_id}">Pore overlay' in page
    assert f'href="{study.get_url("tissue")}?image={image_id}">Trial overlay' in page
