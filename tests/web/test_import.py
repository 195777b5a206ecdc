"""Uploading, previewing and importing files."""

import datetime as dt

import pytest
from django.core.files.storage import default_storage
from django.http import QueryDict

from foodqc import limits
from foodqc.errors import FoodQCError
from tests.factories import create_noise_png, create_zip
from webapp.imports.forms import parse_import_options
from webapp.imports.services.uploads import delete_expired_uploads, suspend_upload_cleanup
from webapp.studies.models import Change

IMAGES = {"a/1.png": create_noise_png(1), "a/2.png": create_noise_png(2), "b/1.png": create_noise_png(3)}
REVIEW_FORM = {"naming": "{product}/{sample}", "table": "t.csv", "0-column": ["Pic", "x"], "0-role": ["image", "score"]}


def get_samples_by_path(study):
    return {image.path: str(image.sample) for image in study.images.all()}


def list_scores(study):
    return sorted(study.scores.values_list("image__path", "rater__name", "round", "value"))


def test_import_zip_with_naming_pattern_creates_products_and_samples(study_client):
    result = study_client.import_files({"trip.zip": create_zip(IMAGES)}, naming="{product}/{sample}")
    expected_samples = {"trip/a/1.png": "a / 1", "trip/a/2.png": "a / 2", "trip/b/1.png": "b / 1"}
    assert get_samples_by_path(study_client.study) == expected_samples
    assert result["added"] == {"photo": 3, "product": 2, "sample": 3}


def test_import_images_stores_scale_size_and_tiles(study_client):
    study_client.import_files(IMAGES, px_per_mm=19.4)
    assert set(study_client.study.images.values_list("px_per_mm", "tiled", "width")) == {(19.4, True, 60)}
    assert study_client.get_page("tile", study_client.study.images.first().pk, "0-0-0").content.startswith(b"\xff\xd8")


def test_import_image_serves_unmodified_original_under_its_name(study_client):
    study_client.import_files({"肉松/é.png": IMAGES["a/1.png"]})
    response = study_client.get_page("original", study_client.study.images.get().pk)
    assert b"".join(response.streaming_content) == IMAGES["a/1.png"]
    assert "%C3%A9.png" in response["Content-Disposition"]


def test_import_result_has_documented_keys(study_client):
    expected_keys = {"summary", "added", "duplicates", "changed", "without_area", "problems", "notes", "url", "images"}
    assert study_client.import_files(IMAGES).keys() == expected_keys


def test_import_invalid_files_are_reported_and_others_are_stored(study_client, monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 5000)
    invalid_files = {
        "truncated.png": create_noise_png(4)[:500],
        "text.jpg": b"hello",
        "big.png": create_noise_png(5, (99, 99)),
        "x.exe": b"MZ",
        "z.zip": b"PK",
    }
    result = study_client.import_files(IMAGES | invalid_files)
    assert sorted(error.split()[0] for error in result["problems"]) == sorted(invalid_files)
    assert study_client.study.images.count() == 3


def test_import_duplicate_image_adds_alias_that_tables_can_use(study_client):
    study_client.import_files({"first.png": create_noise_png(1)})
    assert study_client.import_files({"second.png": create_noise_png(1)})["duplicates"] == 1
    study_client.import_files({"t.csv": "image,x\nsecond.png,4"})
    assert list_scores(study_client.study) == [("first.png", "(not named)", "", 4)]


@pytest.fixture
def study_with_table(study_client):
    """A study after the import of `IMAGES` and a table with a column of each role."""
    rows = [
        "Image;Product;Sample;Date;Rater;Round;Split;Fat",
        "a\\1.png;P;s1;13.01.2027;R1;1;Test;2,5",
        "a/1.png;P;s1;;R2;1;;0",
        "b/1.png;p;s2;;r1;2;;",
    ]
    assert not study_client.import_files(IMAGES | {"t.csv": "\n".join(rows)})["problems"]
    return study_client.study


def test_import_table_adds_scores_by_rater_and_round(study_with_table):
    assert list_scores(study_with_table) == [("a/1.png", "R1", "1", 2.5), ("a/1.png", "R2", "1", 0)]


def test_import_table_assigns_images_to_samples(study_with_table):
    assert get_samples_by_path(study_with_table) == {"a/1.png": "P / s1", "a/2.png": "None", "b/1.png": "P / s2"}


def test_import_table_sets_sample_date_and_image_split(study_with_table):
    assert study_with_table.samples.get(name="s1").date == dt.date(2027, 1, 13)
    assert study_with_table.images.get(path="a/1.png").split == "test"


def test_import_repeated_changes_nothing(study_client):
    study = study_client.study

    def get_state():
        return get_samples_by_path(study), list_scores(study), Change.objects.count(), study.samples.count()

    files = IMAGES | {"1.csv": "image,product,x\na/1.png,P,1\nb/1.png,P,2", "2.csv": "sample,brix\ns,4\ns,4\ns,5"}
    study_client.import_files(files)
    initial_state = get_state()
    assert study_client.import_files(files)["summary"] == "Nothing new was added. Recognised 3 duplicate photos."
    assert get_state() == initial_state
    assert sorted(study.readings.values_list("replicate", "value")) == [("1", 4), ("2", 4), ("3", 5)]


def test_import_corrected_table_updates_score_and_logs_old_value(study_client):
    study_client.import_files(IMAGES | {"t.csv": "image,x\na/1.png,1\na/2.png,2"})
    assert study_client.import_files({"t.csv": "image,x\na/1.png,7\na/2.png,"})["changed"] == 1
    assert [value for *_, value in list_scores(study_client.study)] == [7, 2]
    change = Change.objects.get(kind="score")
    assert (change.user, change.before, change.after) == (study_client.owner, {"value": 1}, {"value": 7})


def test_import_table_invalid_rows_are_reported_and_others_are_stored(study_client):
    study_client.call_api("post", "attributes/", {"name": "x", "minimum": 0, "maximum": 10})
    table = "image,X\n1.png,1\nnone.png,2\n2.png,11\nb/1.png,3\nb/1.png,4"
    result = study_client.import_files(IMAGES | {"t.csv": table})
    expected_fragments = [
        "row 2, column “image”: “1.png” matches several",
        "row 3, column “image”: there is no",
        "row 4, column “X”: 11 is above",
        "row 6, column “X”: row 5 gave 3",
    ]
    for fragment, error in zip(expected_fragments, result["problems"], strict=True):
        assert fragment in error
    assert list_scores(study_client.study) == [("b/1.png", "(not named)", "", 3)]


def test_import_table_sample_name_of_two_products_requires_product(study_client):
    study_client.import_files(IMAGES, naming="{product}/{sample}")
    result = study_client.import_files({"t.csv": "sample,brix\n1,4\n2,5"})
    assert "several products have a sample “1”" in result["problems"][0]
    assert str(study_client.study.readings.get().sample) == "a / 2"


def test_import_table_named_sample_replaces_implicit_sample_and_keeps_product(study_client):
    study = study_client.study
    study_client.import_files(IMAGES, naming="{product}/*")
    study_client.import_files({"t.csv": "image,sample\na/1.png,s\na/2.png,s"})
    assert sorted(map(str, study.samples.all())) == ["a / s", f"b / 1.png ({study.images.last().pk})"]


def test_import_table_cannot_reference_files_on_server(study_client, tmp_path):
    (tmp_path / "private.png").write_bytes(create_noise_png(9))
    result = study_client.import_files({"t.csv": f"image,x\n{tmp_path}/private.png,1\n../../../private.png,1"})
    assert len(result["problems"]) == 2
    assert not study_client.study.images.exists()


@pytest.mark.parametrize(("role", "expected_score_count"), [("expert", 0), ("owner", 1)])
def test_import_scores_in_name_of_member_requires_owner(study_client, role, expected_score_count):
    study = study_client.study
    study_client.import_files(IMAGES | {"t.csv": "image,x\na/1.png,1"})
    score = {"image": study.images.first().pk, "attribute": study.attributes.get().pk, "value": 1}
    study_client.call_api("post", "scores/", score, role="leader")
    result = study_client.import_files({"t.csv": f"image,rater,x\na/2.png,{study_client.users['leader']},5"}, role=role)
    assert result["added"].get("score", 0) == expected_score_count


@pytest.fixture
def upload_id(study_client):
    """An upload of `IMAGES` and a table whose image column has an unrecognised name."""
    return study_client.upload_files(IMAGES | {"t.csv": "Pic,x\na/1.png,1"})


def test_review_page_unrecognised_columns_shows_error(study_client, upload_id):
    assert "needs a column named" in study_client.get_page("review-upload", upload_id).text


def test_review_page_previews_naming_without_importing(study_client, upload_id):
    assert "2 products and 3 samples" in study_client.post_form("review-upload", upload_id, **REVIEW_FORM).text
    assert not study_client.study.images.exists()


def test_review_page_import_action_applies_selected_roles(study_client, upload_id):
    study_client.post_form("review-upload", upload_id, action="import", **REVIEW_FORM)
    study_client.run_queued_jobs()
    assert len(list_scores(study_client.study)) == 1


@pytest.mark.parametrize(
    ("query_string", "expected_message"),
    [
        ("table=t.csv&0-header_row=0", "header row must be a whole number from 1; got “0”"),
        ("table=t.csv&0-decimal=x", "options are invalid: decimal"),
        ("px_per_mm=2e6", "scale must be between .* got “2e6”"),
        ("table=t.csv&0-column=x&0-role=unknown", "options are invalid: tables"),
    ],
)
def test_parse_import_options_invalid_field_is_named(query_string, expected_message):
    with pytest.raises(FoodQCError, match=expected_message):
        parse_import_options(QueryDict(query_string))


def test_import_job_with_params_stored_by_earlier_release_applies_them(study_client, upload_id):
    job = study_client.call_api("post", f"imports/{upload_id}/start/", {})
    stored_params = {
        "upload": upload_id,
        "names": {"product": "P", "sample": "s"},
        "estimate_with": None,
        "tables": {"t.csv": {}, "*": {"columns": {"Pic": "image"}}},
    }
    study_client.study.jobs.filter(pk=job["id"]).update(params=stored_params)
    assert not study_client.run_job_to_completion(job)["problems"]
    assert set(get_samples_by_path(study_client.study).values()) == {"P / s"}
    assert len(list_scores(study_client.study)) == 1


def test_delete_expired_uploads_retains_pending_upload(upload_id):
    delete_expired_uploads()
    _, filenames = default_storage.listdir(f"staging/{upload_id}")
    assert len(filenames) == 4


def test_delete_expired_uploads_removes_imported_upload(study_client, upload_id):
    study_client.run_job_to_completion(study_client.call_api("post", f"imports/{upload_id}/start/", {}))
    delete_expired_uploads()
    assert not default_storage.exists(f"staging/{upload_id}")


def test_delete_expired_uploads_while_suspended_retains_imported_upload(study_client, upload_id):
    study_client.run_job_to_completion(study_client.call_api("post", f"imports/{upload_id}/start/", {}))
    with suspend_upload_cleanup():
        delete_expired_uploads()
    assert default_storage.exists(f"staging/{upload_id}")
