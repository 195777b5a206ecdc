"""Weighted rankings and their publications."""

import pytest

from tests.factories import create_noise_png
from tests.web.panel_factories import PRODUCT_NAMES, import_panel
from webapp.rankings.models import Publication, Ranking

STORED_CRITERION = {
    "key": "panel:7",
    "direction": "higher",
    "target": None,
    "weight": 1,
    "label": "Crisp",
    "pool": "panel:3",
    "origin": "Panel “Spring”",
    "url": "/studies/trial/panels/3/results/7/",
}
STORED_INPUTS = {
    "products": [{"id": 1, "name": "Alpha"}, {"id": 2, "name": "Beta"}],
    "criteria": [STORED_CRITERION | {"values": [{"product": 1, "unit": 5, "name": "Judge 5", "value": 6.5}]}],
    "fit_to": None,
}
STORED_RESULT = {
    "rows": [
        {
            "id": 1,
            "name": "Alpha",
            "place": 1,
            "score": 50.0,
            "low": None,
            "high": None,
            "best_place": 1,
            "worst_place": 1,
            "chance_first": None,
            "differs_from": [],
            "means": [6.5],
            "contributions": [0.0],
            "shaken": [1, 1],
        }
    ],
    "incomplete": [{"id": 2, "name": "Beta", "missing": ["Crisp"]}],
    "criteria": [STORED_CRITERION | {"weight": 1.0}],
    "leaders": ["Alpha"],
    "winner": None,
    "fit": None,
    "first_holds": 1.0,
    "order_holds": 1.0,
    "decisive": [],
}


@pytest.fixture
def colour_key(study_client):
    """The key of an attribute that increases with the product, over 3 images each. Product "Untasted" has no value."""
    images = {
        f"{product_name}/{image_index}.png": create_noise_png(4 * product_index + image_index)
        for product_index, product_name in enumerate(PRODUCT_NAMES)
        for image_index in range(3)
    }
    table = "image,colour\n" + "".join(f"{path},{value}\n" for value, path in enumerate(images))
    study_client.import_files(
        images | {"t.csv": table, "Untasted/1.png": create_noise_png(99)}, naming="{product}/{sample}"
    )
    return f"attribute:{study_client.study.attributes.get().pk}"


@pytest.fixture
def ranking_id(study_client, colour_key):
    """A ranking by a panel's Crisp and the images' colour, with weights fitted to the panel's Liking."""
    crisp_key, _, liking_key = (f"panel:{descriptor.pk}" for descriptor in import_panel(study_client).descriptors.all())
    criteria = [{"key": key, "direction": "higher"} for key in (crisp_key, colour_key)]
    definition = {"name": "Both", "criteria": criteria, "fit_to": liking_key}
    return study_client.call_api("post", "rankings/", definition, role="manager")["id"]


@pytest.fixture
def best_product(study_client, ranking_id):
    return study_client.study.products.get(name="Secret D")


def test_publication_ranks_complete_products_and_lists_the_others(study_client, ranking_id):
    page = study_client.post_form("ranking", ranking_id, role="manager")
    assert page.context["result"].products[0].name == "Secret D"
    assert "No data for Crisp, colour" in page.text


def test_publication_stores_the_keys_of_release_0_2_0(study_client, ranking_id):
    publication = study_client.call_api("post", f"rankings/{ranking_id}/publish/")
    panel_criterion, sample_criterion = publication["evidence"]["criteria"]
    assert publication["result"].keys() == STORED_RESULT.keys()
    assert publication["result"]["rows"][0].keys() == STORED_RESULT["rows"][0].keys()
    assert publication["result"]["criteria"][0].keys() == STORED_CRITERION.keys()
    assert publication["result"]["fit"].keys() == {"to", "left_out_rho", "equal_rho"}
    assert publication["evidence"]["fit_to"].keys() == {"label", "pool", "origin", "url", "values"}
    assert panel_criterion.keys() == STORED_INPUTS["criteria"][0].keys()
    assert panel_criterion["values"][0].keys() == {"product", "unit", "name", "value"}
    assert sample_criterion["values"][0].keys() == {"product", "unit", "name", "value", "image"}


def test_publication_is_unchanged_after_a_product_is_deleted(study_client, ranking_id, best_product):
    published_result = study_client.post_form("ranking", ranking_id).context["result"]
    study_client.call_api("delete", f"products/{best_product.pk}/")
    assert "Fitting weights needs 4" in study_client.get_page("ranking", ranking_id).text
    assert study_client.get_page("ranking", ranking_id, edition=1).context["result"] == published_result
    page = study_client.get_page("ranking-source", ranking_id, edition=1, criterion=1, product=best_product.pk)
    assert [value for _, value in page.context["observations_table"].rows] == [9, 10, 11]


def test_published_ranking_cannot_be_deleted(study_client, ranking_id):
    study_client.post_form("ranking", ranking_id)
    assert "has been published" in study_client.post_form("ranking-edit", ranking_id, delete="").text
    assert Ranking.objects.filter(pk=ranking_id).exists()


def test_comparison_of_opposite_rankings_has_correlation_minus_one(study_client, ranking_id, colour_key):
    study_client.call_api(
        "post", "rankings/", {"name": "Reverse", "criteria": [{"key": colour_key, "direction": "lower"}]}
    )
    assert study_client.get_page("side-by-side").context["agreement"].spearman_rho == pytest.approx(-1)


def test_product_comparison_shows_images_of_both_products(study_client, ranking_id, best_product):
    assert study_client.get_page("ranking-products", ranking_id, a=best_product.pk).text.count("thumbnail.jpg") == 6


def test_ranking_form_with_invalid_weight_keeps_the_input(study_client):
    key = f"panel:{import_panel(study_client).descriptors.first().pk}"
    form = {"name": "Draft", "use": key, f"direction-{key}": "lower", f"weight-{key}": "-2"}
    page = study_client.post_form("ranking-new", **form)
    assert "a weight of zero or more" in page.text
    assert 'value="-2"' in page.text
    assert not Ranking.objects.exists()


@pytest.fixture
def stored_publication(study_client):
    """A publication in the format of release 0.2.0, whose panel and products no longer exist."""
    ranking = Ranking.objects.create(study=study_client.study, name="Old")
    return Publication.objects.create(
        ranking=ranking, number=1, name="Old", inputs=STORED_INPUTS, result=STORED_RESULT, user=study_client.owner
    )


def test_stored_publication_is_served_unchanged_by_the_api(study_client, stored_publication):
    (edition,) = study_client.call_api("get", f"rankings/{stored_publication.ranking_id}/editions/")["results"]
    assert list(edition) == ["number", "name", "at", "result", "evidence"]
    assert edition["result"] == STORED_RESULT
    assert edition["evidence"] == STORED_INPUTS


@pytest.mark.parametrize(
    ("url_name", "expected_text"),
    [("ranking", "Only Alpha has data"), ("ranking-source", "Judge 5"), ("ranking-products", "Points for Alpha")],
)
def test_stored_publication_renders(study_client, stored_publication, url_name, expected_text):
    assert expected_text in study_client.get_page(url_name, stored_publication.ranking_id, edition=1).text


@pytest.fixture
def crisp_key(study_client):
    return f"panel:{import_panel(study_client).descriptors.get(name='Crisp').pk}"


def submit_ranking_form(study_client, key, direction, ranking_id=None, **extra_fields):
    form = {"name": "Texture", "use": key, f"direction-{key}": direction, f"weight-{key}": "2", **extra_fields}
    if ranking_id:
        return study_client.post_form("ranking-edit", ranking_id, **form)
    return study_client.post_form("ranking-new", **form)


def test_ranking_form_change_reverses_the_order_and_is_logged(study_client, crisp_key):
    first_page = submit_ranking_form(study_client, crisp_key, "higher")
    second_page = submit_ranking_form(study_client, crisp_key, "lower", Ranking.objects.get().pk)
    assert [page.context["result"].winner for page in (first_page, second_page)] == ["Secret D", "Secret A"]
    assert study_client.study.changes.first().before == {
        "criteria": [{"key": crisp_key, "direction": "higher", "target": None, "weight": 2}]
    }


def test_ranking_form_without_target_value_names_the_criterion(study_client, crisp_key):
    assert "“Crisp” has the direction “target”" in submit_ranking_form(study_client, crisp_key, "target").text


def test_ranking_form_fitted_to_a_criterion_names_the_criterion(study_client, crisp_key):
    page = submit_ranking_form(study_client, crisp_key, "higher", weights="fitted", fit_to=crisp_key)
    assert "fitted to “Crisp”, so it cannot also be a criterion" in page.text


def test_unpublished_ranking_can_be_deleted(study_client, crisp_key):
    submit_ranking_form(study_client, crisp_key, "higher")
    study_client.post_form("ranking-edit", Ranking.objects.get().pk, delete="")
    assert not Ranking.objects.exists()
