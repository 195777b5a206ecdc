"""Designing, running, importing and analysing panels."""

import datetime as dt
import re

import pytest
from django.test import Client
from django.utils import timezone

from foodqc.formats.panel_sheets import read_panel_sheet
from foodqc.formats.table_reader import read_table
from foodqc.sensory.analysis import ANOVA_MODELS
from tests.factories import create_text_file
from tests.web.panel_factories import create_open_panel, create_panel_sheet, import_panel, post_answer
from webapp.panels.models import Panel, Response, Serving
from webapp.panels.services.design import save_draft
from webapp.panels.services.sheets import import_scores


def count_distinct(servings, *field_names):
    return len(set(servings.values_list(*field_names)))


def test_design_form_saves_draft_with_split_sessions(study_client):
    form = {
        "kind": "profile",
        "replicates": 2,
        "sessions_per_replicate": 3,
        "product_names": "A\nB\nC",
        "assessor_names": "One",
    }
    study_client.post_form("panel-new", name="Trial", **form)
    assert study_client.study.panels.get().session_count == 6


def test_new_draft_copies_descriptors_of_previous_panel(study_client):
    create_open_panel(study_client)
    form = {
        "kind": "profile",
        "replicates": 1,
        "sessions_per_replicate": 1,
        "product_names": "A\nB",
        "assessor_names": "One",
    }
    study_client.post_form("panel-new", name="Next", **form)
    assert study_client.study.panels.get(name="Next").descriptors.get().name == "Salt"


def test_draft_form_saves_descriptor_edits_and_opens_the_panel(study_client):
    panel = save_draft(Panel(study=study_client.study, name="Trial"), study_client.owner, ["A", "B"], ["One"])
    deleted_descriptor = panel.descriptors.create(name="Salt")
    scale = {"position": 1, "scale": "line", "minimum": 0, "maximum": 10}
    rows = [scale | {"id": deleted_descriptor.pk, "name": "Salt", "DELETE": "on"}, scale | {"name": "Sweet"}]
    form = {f"descriptors-{index}-{name}": value for index, row in enumerate(rows) for name, value in row.items()}
    form |= {"descriptors-TOTAL_FORMS": 2, "descriptors-INITIAL_FORMS": 1}
    study_client.post_form("panel", panel.pk, begin="", **form)
    panel.refresh_from_db()
    assert panel.descriptors.get().name == "Sweet"
    assert panel.state == Panel.State.OPEN


def test_open_panel_serves_every_product_in_balanced_order(study_client):
    create_open_panel(study_client, replicates=2, sessions_per_replicate=2)
    assert count_distinct(Serving.objects, "assignment", "product", "replicate") == 32
    assert count_distinct(Serving.objects, "product", "session", "position") == 32


def test_open_panel_gives_each_product_a_new_code_in_each_replicate(study_client):
    create_open_panel(study_client, replicates=2, sessions_per_replicate=2)
    assert count_distinct(Serving.objects, "code") == 8
    assert count_distinct(Serving.objects, "code", "product", "replicate") == 8


def test_ballot_omits_unopened_sessions(study_client):
    assignment = create_open_panel(study_client).assignments.first()
    assert len(Client().get(assignment.link).context["ballot"].servings) == 4


def test_answer_for_unopened_session_is_rejected(study_client):
    panel = create_open_panel(study_client)
    assignment = panel.assignments.first()
    response = post_answer(
        assignment, code=assignment.servings.last().code, question=panel.descriptors.get().pk, value=1
    )
    assert response.status_code == 400


def test_study_page_of_assessor_links_to_their_ballot(study_client):
    assignment = create_open_panel(study_client).assignments.first()
    assert assignment.link in study_client.get_page("study", role="assessor").text


def test_replacing_a_link_invalidates_only_that_link(study_client):
    panel = create_open_panel(study_client)
    replaced, other = panel.assignments.all()[:2]
    study_client.post_form("panel-action", panel.pk, renew=replaced.pk)
    assert Client().get(replaced.link).status_code == 400
    assert Client().get(other.link).status_code == 200


def test_expired_link_is_rejected(study_client):
    panel = create_open_panel(study_client)
    panel.assignments.update(link_expires_at=timezone.now() - dt.timedelta(seconds=1))
    assert Client().get(panel.assignments.first().link).status_code == 400


def test_link_with_another_assignment_id_is_rejected(study_client):
    first, second = create_open_panel(study_client).assignments.all()[:2]
    assert Client().get(second.link.replace(f"/{second.pk}-", f"/{first.pk}-")).status_code == 400


class ScoreCell:
    """The first assessor's score for their first serving in an open panel."""

    def __init__(self, study_client):
        self.study_client = study_client
        self.panel = create_open_panel(study_client)
        self.descriptor = self.panel.descriptors.get()
        self.serving = Serving.objects.first()

    def post_from_device(self, value):
        return post_answer(self.serving.assignment, code=self.serving.code, question=self.descriptor.pk, value=value)

    def post_from_grid(self, text, initial_text, reason=""):
        name = f"{self.serving.pk}-{self.descriptor.pk}"
        inputs = {name: text, f"seen-{name}": initial_text}
        return self.study_client.post_form("panel-grid", self.panel.pk, role="leader", reason=reason, **inputs)


@pytest.fixture
def scored_cell(study_client):
    """A `ScoreCell` for which the assessor has submitted 4."""
    cell = ScoreCell(study_client)
    assert cell.post_from_device(4).status_code == 200
    return cell


def test_assessor_can_change_their_own_score(scored_cell):
    assert scored_cell.post_from_device(3).status_code == 200
    assert Response.objects.get().value == 3


def test_score_outside_the_scale_is_rejected(scored_cell):
    assert scored_cell.post_from_device(11).status_code == 400
    assert Response.objects.get().value == 4


def test_grid_edit_of_concurrently_changed_score_is_rejected(scored_cell):
    assert "changed meanwhile" in scored_cell.post_from_grid("5", initial_text="").text


def test_correction_without_reason_is_rejected_and_keeps_the_input(scored_cell):
    page = scored_cell.post_from_grid("5,5", initial_text="4")
    assert "Give a reason" in page.text
    assert 'value="5,5"' in page.text


def test_correction_is_logged_with_user_reason_and_old_value(study_client, scored_cell):
    scored_cell.post_from_grid("5,5", initial_text="4", reason="Misread")
    change = study_client.study.changes.first()
    assert (change.user, change.before) == (study_client.users["leader"], {"value": 4})
    assert "Misread" in change.summary


def test_correction_is_not_overwritten_by_the_assessors_device(scored_cell):
    scored_cell.post_from_grid("5,5", initial_text="4", reason="Misread")
    scored_cell.post_from_device(4)
    assert Response.objects.get().value == 5.5


def test_results_are_forbidden_to_members_until_the_panel_closes(study_client):
    panel = create_open_panel(study_client)
    assert study_client.get_client("expert").get(study_client.get_url("panel-results", panel.pk)).status_code == 403
    study_client.post_form("panel-action", panel.pk, action="close")
    assert "No answers yet" in study_client.get_page("panel-results", panel.pk, role="expert").text


def test_ballot_of_closed_panel_says_it_is_closed(study_client):
    panel = create_open_panel(study_client)
    study_client.post_form("panel-action", panel.pk, action="close")
    assert "closed" in Client().get(panel.assignments.first().link).text


@pytest.fixture
def triangle_panel(study_client):
    return create_open_panel(study_client, product_count=2, assessor_count=6, kind="triangle", replicates=1)


def list_trays(panel):
    return [list(assignment.servings.all()) for assignment in panel.assignments.all()]


def find_odd_serving(tray):
    return next(serving for serving in tray if sum(other.product_id == serving.product_id for other in tray) == 1)


def test_triangle_panel_serves_all_six_triads(triangle_panel):
    assert len({tuple(serving.product_id for serving in tray) for tray in list_trays(triangle_panel)}) == 6


def test_triangle_analysis_counts_device_and_grid_answers(study_client, triangle_panel):
    *device_trays, paper_tray = list_trays(triangle_panel)
    for serving in map(find_odd_serving, device_trays):
        post_answer(serving.assignment, code=serving.code)
    wrong_code = next(serving.code for serving in paper_tray if serving != find_odd_serving(paper_tray))
    study_client.post_form("panel-grid", triangle_panel.pk, **{str(paper_tray[0].pk): wrong_code})
    result = study_client.call_api("get", f"panels/{triangle_panel.pk}/analysis/")
    assert (result["correct"], result["trials"], result["p"]) == (5, 6, pytest.approx(13 / 729))
    assert "differ significantly" in study_client.get_page("panel-results", triangle_panel.pk).text


def test_triangle_selection_by_leader_is_not_overwritten_by_the_assessors_device(study_client, triangle_panel):
    first, second, _ = list_trays(triangle_panel)[0]
    study_client.post_form("panel-grid", triangle_panel.pk, **{str(first.pk): first.code})
    post_answer(second.assignment, code=second.code)
    assert Serving.objects.get(selected_as_odd=True) == first


def test_sheet_preview_summarizes_the_design(study_client):
    preview = study_client.post_form("panel-upload", file=create_panel_sheet())
    assert "6 assessors, 4 products, 2 replicates and 3 attributes" in preview.text


def import_through_preview(study_client, name):
    preview = study_client.post_form("panel-upload", file=create_panel_sheet())
    return study_client.client.post(preview.request["PATH_INFO"], {"action": "import", "name": name}, follow=True)


def test_sheet_import_shows_the_results(study_client):
    page = import_through_preview(study_client, "Spring")
    assert "differ on <strong>2 of 3" in page.text
    assert "assessor × product interaction" in page.text


def test_repeated_sheet_import_returns_the_existing_panel(study_client):
    import_through_preview(study_client, "Spring")
    assert import_panel(study_client).name == "Spring"
    assert Response.objects.count() == 144


def exclude_first_assessor(study_client, panel, **form):
    return study_client.post_form(
        "panel-exclusions", panel.pk, subject=f"assignment:{panel.assignments.first().pk}", **form
    )


def get_error_degrees_of_freedom(study_client, panel):
    return study_client.call_api("get", f"panels/{panel.pk}/analysis/")["attributes"]["Crisp"]["df_error"]


def test_exclusion_without_reason_is_rejected(study_client):
    assert "Give a reason" in exclude_first_assessor(study_client, import_panel(study_client)).text


def test_exclusion_changes_the_analysis_and_shows_its_reason(study_client):
    panel = import_panel(study_client)
    exclude_first_assessor(study_client, panel, reason="Had a cold")
    assert get_error_degrees_of_freedom(study_client, panel) == 12
    assert "Had a cold" in study_client.get_page("panel-results", panel.pk, role="manager").text


def test_removing_an_exclusion_restores_the_analysis(study_client):
    panel = import_panel(study_client)
    exclude_first_assessor(study_client, panel, reason="Had a cold")
    study_client.post_form("panel-exclusions", panel.pk, include=panel.exclusions.get().pk)
    assert get_error_degrees_of_freedom(study_client, panel) == 15


def test_assessor_page_of_reliable_assessor_advises_no_retraining(study_client):
    import_panel(study_client)
    assert "No retraining needed" in study_client.get_page("assessor", study_client.study.assessors.first().pk).text


@pytest.mark.parametrize(("subject", "collection_name"), [("product", "products"), ("descriptor", "descriptors")])
def test_excluded_product_or_attribute_is_omitted_from_the_means(study_client, subject, collection_name):
    panel = import_panel(study_client)
    record = getattr(panel, collection_name).first()
    page = study_client.post_form("panel-exclusions", panel.pk, subject=f"{subject}:{record.pk}", reason="Stale")
    scores = page.context["scores"]
    assert record.name not in [*scores.products.names, *scores.attributes]
    assert len(scores.products.names) + len(scores.attributes) == 6


def test_assessor_notes_are_saved_and_logged(study_client):
    import_panel(study_client)
    assessor = study_client.study.assessors.first()
    assert "Passed screening" in study_client.post_form("assessor", assessor.pk, notes="Passed screening").text
    assert study_client.study.changes.first().after == {"notes": "Passed screening"}


def test_next_session_adds_its_servings_to_the_ballot(study_client):
    panel = create_open_panel(study_client)
    study_client.post_form("panel-action", panel.pk, action="next-session")
    assert len(Client().get(panel.assignments.first().link).context["ballot"].servings) == 8


def test_reopened_panel_serves_ballots_again(study_client):
    panel = create_open_panel(study_client)
    study_client.post_form("panel-action", panel.pk, action="close")
    study_client.post_form("panel-action", panel.pk, action="reopen")
    assert Client().get(panel.assignments.first().link).status_code == 200


def test_discard_deletes_only_a_draft(study_client):
    opened_panel = create_open_panel(study_client)
    draft = save_draft(Panel(study=study_client.study, name="Draft"), study_client.owner, ["A", "B"], ["One"])
    for panel in (opened_panel, draft):
        study_client.post_form("panel-action", panel.pk, action="discard")
    assert study_client.study.panels.get() == opened_panel


def test_design_of_open_panel_cannot_be_changed(study_client):
    panel = create_open_panel(study_client)
    form = {"kind": "profile", "replicates": 1, "sessions_per_replicate": 1, "assessor_names": "One"}
    page = study_client.post_form("panel-edit", panel.pk, name="Changed", product_names="A\nB", **form)
    assert "can no longer change" in page.text
    assert panel.products.count() == 4


def test_grid_with_non_numeric_score_saves_nothing(scored_cell):
    assert "Nothing was saved" in scored_cell.post_from_grid("high", initial_text="4", reason="Misread").text
    assert Response.objects.get().value == 4


@pytest.mark.parametrize(("reason", "expected_count"), [("", 1), ("Wrong tray", 0)])
def test_erasing_a_triangle_selection_requires_a_reason(study_client, triangle_panel, reason, expected_count):
    serving = list_trays(triangle_panel)[0][0]
    post_answer(serving.assignment, code=serving.code)
    inputs = {str(serving.pk): "", f"seen-{serving.pk}": serving.code}
    study_client.post_form("panel-grid", triangle_panel.pk, reason=reason, **inputs)
    assert Serving.objects.filter(selected_as_odd=True).count() == expected_count


@pytest.mark.parametrize(
    "rows",
    [
        "1,A,1,2,3",
        "1,A,1,2,3\n1,B,2,1,5\n1,C,4,4,4",
        "1,A,5,5,5\n1,B,5,5,5\n1,C,5,5,5\n2,A,5,5,5\n2,B,5,5,5\n2,C,5,5,5",
        "1,A,1,2,\n1,B,2,,\n2,C,3,,1\n2,D,5,,\n3,E,,,",
    ],
    ids=["one serving", "one assessor", "constant", "disconnected"],
)
@pytest.mark.parametrize("model", ANOVA_MODELS)
def test_results_of_untestable_scores_render_without_nan(study_client, rows, model):
    sheet = read_panel_sheet(read_table(create_text_file(f"assessor,product,x,y,z\n{rows}\n")))
    panel = import_scores(study_client.study, study_client.owner, "Sparse", sheet.scores)
    pages = [
        study_client.get_page("panel-results", panel.pk, model=model, scaling="scaled"),
        study_client.get_page("panel-attribute", panel.pk, panel.descriptors.last().pk, model=model),
        study_client.get_page("panel-assessors", panel.pk, attribute=2),
    ]
    assert [match for page in pages for match in re.findall(r".{0,40}\b(?:NaN|nan)\b", page.text)] == []
    assert study_client.call_api("get", f"panels/{panel.pk}/analysis/", {"model": model})["attributes"]
