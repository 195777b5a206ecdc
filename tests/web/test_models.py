"""Training a regression version, estimating images with it, and ranking products by its estimates."""

import pytest
from django.core.files.storage import default_storage

from tests.factories import create_noise_png, create_steak_files, create_steak_jpeg
from webapp.core import storage
from webapp.registry.selectors.versions import VersionReference, select_version


def train_svr_version(study_client):
    job = study_client.call_api("post", "versions/", {"target": "marbling", "method": "texture-svr"})
    return study_client.run_job_to_completion(job)


def test_training_on_scores_beats_baseline(trained_study_client):
    result = trained_study_client.training_result
    assert (result["version"], result["samples"]) == (1, 16)
    assert result["metrics"]["mae"] < result["baseline"]["mae"] / 2


def test_evaluation_page_links_each_point_to_its_image(trained_study_client):
    client = trained_study_client
    chart = client.get_page("model", client.version.model_id).context["prediction_chart"]
    expected_urls = {client.get_url("image", image.pk) for image in client.study.images.all()}
    assert {point.url for point in chart.series[0].points} == expected_urls


def test_models_page_shows_display_names_of_method_and_changed_settings(trained_study_client):
    client = trained_study_client
    client.study.models.get().versions.update(settings=client.version.settings | {"area": "centroid-square"})
    page = client.get_page("models").text
    assert "v1 · Texture, support vector regression; Sampling area: Square at the centroid" in page
    assert '<option value="texture-linear">Texture, linear regression</option>' in page


def test_version_of_unregistered_method_is_still_listed_and_ranked(trained_study_client):
    client = trained_study_client
    client.version.model.versions.update(method="removed-method")
    assert "v1 · removed-method" in client.get_page("models").text
    source_key = f"estimate:{client.version.model.attribute_id}"
    assert len(client.call_api("get", "sources/ranking/", {"by": source_key})) == 4


def test_export_of_unregistered_method_is_rejected_with_its_name(trained_study_client):
    client = trained_study_client
    client.version.model.versions.update(method="removed-method")
    response = client.call_api("post", f"versions/{client.version.pk}/export/", expected_status=400)
    assert "removed-method" in response["detail"]


@pytest.mark.parametrize(
    ("params", "expected_message"),
    [
        ({"target": "marbling"}, "at least 10 samples"),
        ({"target": "x"}, "Its attributes: marbling"),
        ({"target": "marbling", "method": "x"}, "texture-svr"),
    ],
    ids=["too-few-samples", "unknown-target", "unknown-method"],
)
def test_training_with_invalid_request_is_rejected_before_queueing(study_client, params, expected_message):
    study_client.import_files(create_steak_files(4))
    assert expected_message in study_client.call_api("post", "versions/", params, expected_status=400)["detail"]


def test_training_excludes_test_images_and_their_samples(trained_study_client):
    trained_study_client.import_files({"t.csv": "image,split\nBrand B/lot5.jpg,test\nBrand C/lot9.jpg,test"})
    result = train_svr_version(trained_study_client)
    assert (result["version"], result["images"], result["test"]["images"]) == (2, 14, 2)


def test_select_version_prefers_production_to_newest(trained_study_client):
    model = trained_study_client.version.model
    train_svr_version(trained_study_client)
    assert select_version(model).number == 2
    assert select_version(model, VersionReference.PRODUCTION) is None

    trained_study_client.post_form("versions", model.pk, number=1)
    assert select_version(model).number == 1
    assert select_version(model, VersionReference.NEWEST).number == 2
    assert select_version(model, 2).number == 2
    assert select_version(model, 3) is None


def test_upload_with_requested_version_stores_estimates_with_overlap_and_novelty(trained_study_client):
    client = trained_study_client
    images = {
        "Brand A/new.jpg": create_steak_jpeg(50, 15),
        "Brand A/lot0.jpg": create_steak_jpeg(51, 2),
        "Brand A/static.png": create_noise_png(1),
    }
    client.import_files(images, naming="{product}/{sample}", estimate_with=client.version.pk)
    estimates = client.call_api("get", "estimates/")["results"]
    new_estimates = {estimate["path"]: estimate for estimate in estimates if estimate["basis"] != "held_out"}
    assert new_estimates["Brand A/new.jpg"]["value"] == pytest.approx(7.5, abs=1.5)
    assert new_estimates["Brand A/lot0.jpg"].items() >= {"basis": "seen", "unfamiliar": False}.items()
    assert new_estimates["Brand A/static.png"].items() >= {"basis": "new", "unfamiliar": True}.items()
    assert "Unfamiliar photo" in client.get_page("estimates", client.version.model_id, 1).text


def test_prediction_with_one_missing_file_estimates_other_images(trained_study_client):
    client = trained_study_client
    client.import_files({"x.jpg": create_steak_jpeg(70, 5), "y.jpg": create_steak_jpeg(71, 5)})
    default_storage.delete(client.study.images.get(path="x.jpg").original_storage_name)
    result = client.run_job_to_completion(client.call_api("post", "estimates/", {"target": "marbling"}))
    assert result["summary"] == "Estimated 1 photo."
    assert result["problems"] == ["The file for x.jpg is missing."]


def test_prediction_with_modified_model_file_fails_with_its_path(trained_study_client):
    client = trained_study_client
    storage.write_file(client.version.storage_path, b"something else")
    job = client.call_api("post", "estimates/", {"target": "marbling"})
    client.run_queued_jobs()
    assert f"{client.version.storage_path}, has been changed" in client.call_api("get", f"jobs/{job['id']}/")["error"]


def test_ranking_by_scores_and_by_estimates_gives_same_order(trained_study_client):
    sources = trained_study_client.call_api("get", "sources/")
    assert len(sources) == 2
    for source in sources:
        ranks = trained_study_client.call_api("get", "sources/ranking/", {"by": source["key"]})
        assert [rank["product"][-1] for rank in ranks] == list("DCBA")
        assert all(rank["low"] < rank["mean"] < rank["high"] and rank["samples"] == 4 for rank in ranks)


def test_ranking_page_names_first_product_in_each_direction(trained_study_client):
    assert "Brand D is first" in trained_study_client.get_page("by-one").text
    assert "Brand A is first" in trained_study_client.get_page("by-one", direction="lower").text


def test_ranking_counts_each_sample_once_and_omits_products_without_values(study_client):
    table = "image,product,sample,x\n0.png,A,s1,1\n1.png,A,s1,1\n2.png,A,s1,1\n3.png,A,s2,5\n4.png,B,s3,"
    study_client.import_files({f"{index}.png": create_noise_png(index) for index in range(5)} | {"t.csv": table})
    ranking = study_client.get_page("by-one").context["result"]
    assert [(rank.mean, rank.sample_count) for rank in ranking.ranks] == [(3, 2)]
    assert [product.name for product in ranking.products_without_data] == ["B"]
