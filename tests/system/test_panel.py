"""A sensory panel in the browser, from its design through phone ballots to a ranking, and the `panel` command."""

import json
from dataclasses import dataclass

import pytest
from playwright.sync_api import expect

from tests.factories import write_files
from tests.system.pages import submit_study_form

pytestmark = pytest.mark.once

CRISPNESS = {"Alpha": 0.85, "Beta": 0.5, "Gamma": 0.15}
"""Each product's true value, as a fraction of the scale."""
PHONE_OPTIONS = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}


@dataclass
class OpenPanel:
    progress_url: str
    ballot_urls: list[str]
    """One for each assessor."""
    serving_orders: list[list[str]]
    """For each assessor, the product names in the order served."""
    products_by_code: dict[str, str]


def create_panel(page, study_name):
    """Create a study with an open panel of three products, four assessors, a line scale and a category scale."""
    page.goto("/")
    page.get_by_role("link", name="Create a study").or_(page.get_by_role("link", name="New study")).last.click()
    submit_study_form(page, study_name)
    page.get_by_role("link", name="Panels").click()
    page.get_by_role("link", name="New panel").click()
    page.get_by_label("Name", exact=True).fill("Trial")
    page.get_by_label("Replicates", exact=True).fill("1")
    page.get_by_label("Products", exact=True).fill("\n".join(CRISPNESS))
    page.get_by_label("Assessors", exact=True).fill("One\nTwo\nThree\nFour")
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("Name").nth(0).fill("Crispness")
    page.get_by_label("Name").nth(1).fill("Liking")
    page.get_by_label("Scale").nth(1).select_option("category")
    page.get_by_role("button", name="Make the serving order").click()
    progress_url = page.url

    page.get_by_role("link", name="Serving sheets").click()
    trays = [[text.split() for text in row.locator("td").all_text_contents()] for row in page.locator("tbody tr").all()]
    page.goto(f"{progress_url}links/")
    return OpenPanel(
        progress_url=progress_url,
        ballot_urls=[field.input_value() for field in page.locator("[data-copy]").all()],
        serving_orders=[[product for _, product in tray] for tray in trays],
        products_by_code=dict(trays[0]),
    )


def get_requested_code(phone):
    expect(phone.locator("#confirm h1")).to_contain_text("Cup ")
    return phone.locator("#confirm h1").text_content().split()[1]


def submit_code(phone, code):
    phone.locator("#code").fill(code)
    phone.get_by_role("button", name="Start").tap()


def complete_ballot(phone, panel, drift=0.0):
    """Answer for all three servings. Crispness deviates from the true value by `drift` times the serving's position."""
    for position in range(1, 4):
        expect(phone.locator("#serving-position")).to_contain_text(f"Sample {position} of 3")
        code = get_requested_code(phone)
        crispness = CRISPNESS[panel.products_by_code[code]]
        submit_code(phone, code)
        line = phone.get_by_role("slider", name="Crispness")
        expect(line).to_have_attribute("aria-valuetext", "Not marked")
        line.tap(position={"x": line.bounding_box()["width"] * (crispness + drift * position), "y": 20})
        phone.get_by_role("button", name=str(round(10 * crispness)), exact=True).tap()
        phone.get_by_role("button", name="Next").tap()
    expect(phone.get_by_text("Thank you")).to_be_visible()


@pytest.fixture(scope="module")
def open_panel(owner_page):
    """A panel that stays open. A test that saves answers uses an assessor of its own."""
    return create_panel(owner_page, "Ballots")


@pytest.fixture
def phone(shared_installation, open_page):
    return open_page(shared_installation, **PHONE_OPTIONS)


def test_ballot_starts_only_with_the_requested_code(phone, open_panel):
    phone.goto(open_panel.ballot_urls[0])
    code = get_requested_code(phone)
    submit_code(phone, "000")
    expect(phone.get_by_text("That is another cup")).to_be_visible()
    submit_code(phone, code)
    expect(phone.get_by_text("That is another cup")).to_be_hidden()
    expect(phone.get_by_role("slider", name="Crispness")).to_be_visible()


def test_ballot_lists_unanswered_questions_instead_of_advancing(phone, open_panel):
    phone.goto(open_panel.ballot_urls[0])
    submit_code(phone, get_requested_code(phone))
    phone.get_by_role("button", name="Next").tap()
    expect(phone.get_by_text("Still to mark: Crispness, Liking")).to_be_visible()


def test_ballot_page_contains_no_product_name_before_or_after_answering(phone, open_panel):
    initial_html = phone.goto(open_panel.ballot_urls[1]).text()
    complete_ballot(phone, open_panel)
    expect(phone.locator("#status")).to_have_text("All answers are saved.")
    final_html = phone.reload().text()
    assert [name for name in CRISPNESS if name in initial_html + final_html] == []


def test_offline_answers_are_saved_when_the_ballot_is_reopened(phone, open_panel, owner_page):
    context = phone.context
    phone.goto(open_panel.ballot_urls[2])
    context.set_offline(True)
    complete_ballot(phone, open_panel)
    expect(phone.locator("#status")).to_contain_text("6 answers are kept on this device")
    phone.close()
    context.set_offline(False)
    reopened_phone = context.new_page()
    reopened_phone.goto(open_panel.ballot_urls[2])
    expect(reopened_phone.locator("#status")).to_have_text("All answers are saved.")
    owner_page.goto(open_panel.progress_url)
    expect(owner_page.locator("tr", has_text="Three")).to_contain_text("Finished")


def paste_answers(page, assessor_name, serving_order):
    """Paste an assessor's answers into the entry grid, as a spreadsheet with decimal commas copies them."""
    page.get_by_role("link", name="Type or correct answers").click()
    page.get_by_label("Assessor", exact=True).select_option(label=assessor_name)
    page.wait_for_url("**assignment=*")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    block = "".join(f"{10 * CRISPNESS[product]:.1f}\t5\r\n".replace(".", ",") for product in serving_order)
    page.evaluate("text => navigator.clipboard.writeText(text)", block)
    page.locator("#grid input[type=text]").first.press("Control+v")
    page.get_by_role("button", name="Save", exact=True).click()


@pytest.fixture(scope="module")
def closed_panel_url(shared_installation, open_shared_page, owner_page):
    """The results page of a panel in which three assessors used phones, and the leader entered the fourth's answers."""
    panel = create_panel(owner_page, "Crisps")
    owner_page.goto(panel.progress_url)
    for ballot_url, drift in zip(panel.ballot_urls[:3], (0.01, -0.01, 0.02), strict=True):
        phone = open_shared_page(shared_installation, **PHONE_OPTIONS)
        phone.goto(ballot_url)
        complete_ballot(phone, panel, drift)
        expect(phone.locator("#status")).to_have_text("All answers are saved.")
    expect(owner_page.get_by_text("Finished")).to_have_count(3)
    paste_answers(owner_page, "Four", panel.serving_orders[3])
    owner_page.once("dialog", lambda dialog: dialog.accept())
    owner_page.get_by_role("button", name="Close the panel").click()
    expect(owner_page.locator("#table-means")).to_be_visible()
    return owner_page.url


def test_closed_panel_shows_means_and_a_significant_product_effect(owner_page, closed_panel_url):
    owner_page.goto(closed_panel_url)
    expect(owner_page.locator("#table-means tbody tr").first).to_contain_text("< 0.001")
    expect(owner_page.locator("#table-means tbody td").nth(3)).to_contain_text("8.")


def test_published_ranking_names_the_winner_and_links_to_each_assessors_scores(owner_page, closed_panel_url):
    page = owner_page
    page.goto(closed_panel_url)
    page.get_by_role("link", name="Rankings").click()
    page.get_by_role("link", name="Weigh several criteria").click()
    page.get_by_label("Name").fill("Best crisp")
    page.get_by_role("checkbox", name="Crispness").check()
    page.get_by_label("Direction of Crispness").select_option("higher")
    page.get_by_role("button", name="Save and rank").click()
    page.get_by_role("button", name="Publish").click()
    expect(page.locator("#verdict")).to_contain_text("Alpha is first, with a significant lead")
    expect(page.locator("#verdict")).to_contain_text("frozen")
    page.locator("#table-criteria tbody a").nth(1).click()
    expect(page.locator("#table-source tbody tr")).to_have_count(4)


@pytest.fixture
def sheet_path(tmp_path):
    """A sheet with German column names and decimal commas, in which three assessors score two products."""
    rows = ["Wer;Was;Salz"]
    for assessor, baseline in enumerate((1, 2, 4)):
        for product, effect in (("A", 3 + assessor / 10), ("B", 0)):
            rows.append(f"{assessor};{product};{baseline + effect:.1f}".replace(".", ","))
    return write_files(tmp_path, {"panel.csv": "\n".join(rows)}) / "panel.csv"


def test_panel_command_reports_an_unidentified_assessor_column(installation, sheet_path):
    process = installation.run_command("panel", sheet_path, expect_success=False)
    assert "which column is the assessor" in process.stderr
    assert not list(installation.home.iterdir())


def test_panel_command_analyses_a_sheet_without_creating_a_database(installation, sheet_path):
    process = installation.run_command("panel", sheet_path, "--assessor", "wer", "--product", "Was", "--json")
    result = json.loads(process.stdout)["attributes"]["Salz"]
    assert round(result["F"]) == 2883  # The square of the paired t statistic.
    assert result["letters"] == {"A": "a", "B": "b"}
    assert not list(installation.home.iterdir())
