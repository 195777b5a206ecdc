"""`python -m tests.tutorial DIRECTORY` follows docs/tutorial.md in Chromium, and saves the manual's screenshots."""

import re
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.browser import CHROMIUM_FLAGS, find_chromium
from tests.installation import Installation
from tests.polling import wait_until
from webapp.demo.tutorial import write_tutorial_data

PASSWORD = "a long enough phrase"
EDITOR_POLYGON = [
    (0.2, 0.42),
    (0.33, 0.3),
    (0.55, 0.27),
    (0.76, 0.36),
    (0.82, 0.55),
    (0.68, 0.72),
    (0.42, 0.75),
    (0.22, 0.62),
]
"""As fractions of the viewer's width and height."""


class Tutorial:
    def __init__(self, page, output_directory):
        self.page = page
        self.output_directory = output_directory

    def click_link(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def click_button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def save_screenshot(self, name):
        self.page.wait_for_load_state("networkidle")
        self.page.wait_for_timeout(1500)  # Charts animate.
        self.page.screenshot(path=self.output_directory / f"{name}.png")

    def create_study(self, setup_url):
        self.page.goto(setup_url)
        self.page.get_by_label("Username").fill("owner")
        self.page.get_by_label("Password", exact=True).fill(PASSWORD)
        self.page.get_by_label("Password again").fill(PASSWORD)
        self.click_button("Create account")
        self.click_link("Create a study")
        self.page.get_by_label("Name").fill("Steaks")
        self.click_button("Create study")
        self.save_screenshot("tutorial-overview")

    def import_data(self, data_directory):
        self.click_link("Next step")
        self.page.locator("#directory").set_input_files(data_directory)
        self.page.get_by_label("Take product and sample from").select_option("{product}/{sample}")
        expect(self.page.get_by_text("4 products and 24 samples")).to_be_visible()
        self.save_screenshot("tutorial-import")
        self.click_button("Import")
        expect(self.page.get_by_text("Added 24 photos")).to_be_visible()

    def train_model(self):
        self.click_link("Models")
        self.click_button("Train")
        expect(self.page.get_by_text("MAE on held-out samples")).to_be_visible(timeout=600_000)
        self.save_screenshot("tutorial-model")

    def rank_products(self):
        self.click_link("Rankings")
        self.click_link("By one measure")
        self.save_screenshot("tutorial-ranking")

    def check_lots(self):
        self.click_link("Quality")
        self.click_link("Limits")
        self.page.locator("[name=low]").fill("3")
        self.page.locator("[name=low]").press("Enter")
        self.page.wait_for_load_state("networkidle")
        self.click_link("Quality")
        self.save_screenshot("tutorial-quality")

    def outline_image(self):
        self.click_link("Annotate")
        self.click_link("Labels")
        self.page.locator("[name=name]").last.fill("muscle")
        self.page.locator("[name=name]").last.press("Enter")
        self.page.wait_for_load_state("networkidle")
        self.click_link("Annotate")
        self.page.get_by_text("Start outlining", exact=True).click()
        self.page.wait_for_timeout(3000)
        self.page.keyboard.press("n")
        box = self.page.locator("#viewer").bounding_box()
        for x, y in EDITOR_POLYGON:
            self.page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
        self.page.keyboard.press("Enter")
        self.page.wait_for_timeout(1500)
        self.page.screenshot(path=self.output_directory / "editor.png")


def main(output_directory):
    expect.set_options(timeout=60_000)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        data_directory = Path(scratch, "steaks")
        write_tutorial_data(data_directory)
        installation = Installation(Path(scratch, "home"), postgres_url="", redis_url="").start_server()
        try:
            browser = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
            tutorial = Tutorial(browser.new_page(viewport={"width": 1280, "height": 900}), Path(output_directory))
            tutorial.create_study(wait_until(lambda: re.search(r"http\S+/setup/\S+", installation.log), "the link")[0])
            tutorial.import_data(data_directory)
            tutorial.train_model()
            tutorial.rank_products()
            tutorial.check_lots()
            tutorial.outline_image()
        finally:
            installation.stop_server()


if __name__ == "__main__":
    main(sys.argv[1])
