"""The contract of a panel test type. It runs on every registered type, and on one that only this module defines."""

from collections import Counter
from copy import deepcopy
from random import Random

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from foodqc.schema import Schema
from tests.web.panel_factories import create_open_panel, post_answer
from webapp.core.tables import Table
from webapp.panels.models import Panel, Serving
from webapp.panels.selectors.responses import list_answered_trials
from webapp.panels.test_types.base import PanelTestType, PlannedServing
from webapp.panels.test_types.registry import TEST_TYPES, list_test_types, register_test_type

ASSESSOR_COUNT = 3
PREFERENCE_TEMPLATE = """
{% partialdef results %}{% table votes_table "Votes" %}{% endpartialdef %}
{% partialdef ballot_instructions %}<p>Which one do you prefer?</p>{% endpartialdef %}
{% partialdef paper_ballot %}{% for serving in tray.servings %}{{ serving.code }} {% endfor %}{% endpartialdef %}
"""


class PreferenceResult(Schema):
    votes: dict[str, int]


class PairedPreference(PanelTestType):
    """A type that the application does not know, to show that a class and a template are sufficient."""

    key = "paired-preference"
    label = "Paired preference"
    is_forced_choice = True

    def get_balance_period(self, product_count):
        return 2

    def plan_servings(self, panel, product_count, assessor_count, rng):
        for replicate in range(1, panel.replicates + 1):
            for assessor_index in range(assessor_count):
                for position, product_index in enumerate(rng.sample(range(product_count), 2), start=1):
                    yield PlannedServing(
                        assessor_index=assessor_index,
                        product_index=product_index,
                        replicate=replicate,
                        session=replicate,
                        position=position,
                        code=f"{replicate}9{product_index}",
                    )

    def analyze_panel(self, panel, options):
        votes = Counter(trial.selected_serving.product.name for trial in list_answered_trials(panel))
        return PreferenceResult(votes=votes) if votes else None

    def build_results_context(self, panel, options):
        result = self.analyze_panel(panel, options)
        return result and {"votes_table": Table("votes", ["Product", "Votes"], list(result.votes.items()))}


@pytest.fixture(params=[*(test_type.key for test_type in list_test_types()), PairedPreference.key])
def panel_type(request, settings, tmp_path):
    """Each registered test type, then `PairedPreference`, which is registered only during its tests."""
    if request.param != PairedPreference.key:
        yield TEST_TYPES[request.param]
        return
    template_path = tmp_path / "templates" / PairedPreference().template_name
    template_path.parent.mkdir(parents=True)
    template_path.write_text(PREFERENCE_TEMPLATE)
    template_settings = deepcopy(settings.TEMPLATES)
    template_settings[0]["DIRS"].append(tmp_path / "templates")
    settings.TEMPLATES = template_settings
    register_test_type(PairedPreference)
    yield TEST_TYPES[PairedPreference.key]
    del TEST_TYPES[PairedPreference.key]


@pytest.fixture
def product_count(panel_type):
    """The smallest number of products that the type accepts."""
    return next(count for count in range(2, 5) if not panel_type.get_product_count_error(count))


@pytest.fixture
def panel(study_client, panel_type, product_count):
    return create_open_panel(study_client, product_count, ASSESSOR_COUNT, kind=panel_type.key, replicates=1)


@pytest.fixture
def answered_panel(panel):
    """`panel` after each serving was submitted from a device. In a forced choice, the last one stays selected."""
    descriptor = panel.descriptors.first()
    for index, serving in enumerate(Serving.objects.all()):
        score = {"question": descriptor.pk, "value": index**2 % 7} if descriptor else {}
        assert post_answer(serving.assignment, code=serving.code, **score).status_code == 200
    return panel


def plan_servings(panel_type, product_count):
    return list(panel_type.plan_servings(Panel(replicates=2), product_count, ASSESSOR_COUNT, Random(0)))


def test_plan_is_determined_by_the_generator(panel_type, product_count):
    assert plan_servings(panel_type, product_count) == plan_servings(panel_type, product_count)


def test_plan_gives_every_assessor_servings_in_every_session(panel_type, product_count):
    trays = {(serving.assessor_index, serving.session) for serving in plan_servings(panel_type, product_count)}
    assert trays == {(assessor_index, session) for assessor_index in range(ASSESSOR_COUNT) for session in (1, 2)}


def test_plan_has_unique_three_digit_codes_and_positions_per_assessor(panel_type, product_count):
    servings = plan_servings(panel_type, product_count)
    assert all(len(serving.code) == 3 and serving.code.isdigit() for serving in servings)
    assert len({(serving.assessor_index, serving.code) for serving in servings}) == len(servings)
    assert len({(serving.assessor_index, serving.session, serving.position) for serving in servings}) == len(servings)


def test_design_form_creates_a_draft(study_client, panel_type, product_count):
    product_names = "\n".join(f"Product {index}" for index in range(product_count))
    form = {"replicates": 1, "sessions_per_replicate": 1, "product_names": product_names, "assessor_names": "One"}
    page = study_client.post_form("panel-new", name="Trial", kind=panel_type.key, **form)
    assert "Make the serving order" in page.text
    assert panel_type.label in study_client.get_page("panels").text


def test_ballots_name_neither_the_products_nor_the_panel(study_client, panel):
    device_ballot = Client().get(panel.assignments.first().link)
    assert device_ballot.status_code == 200
    assert "Secret" not in device_ballot.text
    assert "Secret" not in study_client.get_page("panel-ballots", panel.pk).text.partition("<main")[2]


def test_printouts_show_every_code(study_client, panel):
    for url_name in ("panel-trays", "panel-labels", "panel-ballots"):
        content = study_client.get_page(url_name, panel.pk).text.partition("<main")[2]
        assert all(serving.code in content for serving in Serving.objects.all()), url_name


def test_results_without_answers_are_empty(study_client, panel):
    assert "No answers yet" in study_client.get_page("panel-results", panel.pk).text
    study_client.call_api("get", f"panels/{panel.pk}/analysis/", expected_status=400)


def test_progress_and_grid_show_complete_answers(study_client, answered_panel):
    assert study_client.get_page("panel", answered_panel.pk).text.count("Finished") == ASSESSOR_COUNT
    grid_page = study_client.get_page("panel-grid", answered_panel.pk)
    assert 'name="seen-' in grid_page.text
    assert 'value="" autocomplete' not in grid_page.text


def test_results_with_answers_are_served_as_page_and_json(study_client, answered_panel):
    assert 'id="table-' in study_client.get_page("panel-results", answered_panel.pk).text
    assert study_client.call_api("get", f"panels/{answered_panel.pk}/analysis/")


def test_registering_a_key_twice_raises(panel_type):
    with pytest.raises(ImproperlyConfigured, match=panel_type.key):
        register_test_type(type(panel_type))
