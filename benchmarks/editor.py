"""The editor in Chromium, with 3,000 polygons on a 36-megapixel image: `python -m benchmarks.editor`."""

import json
import statistics
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.common import measure_median_seconds, print_table
from foodqc.synthetic.crumb import generate_crumb
from tests.browser import CHROMIUM_FLAGS, find_chromium
from tests.installation import Installation
from tests.polling import wait_until
from tests.system.editor import convert_to_page
from tests.system.pages import CREATE_OWNER_SCRIPT, post_json, submit_login_form

IMAGE_SIZE_PX = (7360, 4912)
POLYGON_COUNTS = [3000, 50, 50, 50, 50, 50]
"""One count for each image."""
POLYGON_CENTRES = [(80 + 120 * (index % 60), 60 + 96 * (index // 60)) for index in range(max(POLYGON_COUNTS))]
ANNOTATION_IDS = range(1, len(POLYGON_COUNTS) + 1)
SETUP_SCRIPT = f"""{CREATE_OWNER_SCRIPT}
from webapp.annotation.models import Annotation
from webapp.studies.models import Study
from webapp.studies.services.raters import get_or_create_rater
author = get_or_create_rater(Study.objects.get(), owner)
Annotation.objects.update(status="open", is_ground_truth=False, author=author)
"""
START_TIMER_SCRIPT = """eventType => {
    window.latencyMs = new Promise(resolve => addEventListener(
        eventType,
        event => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - event.timeStamp))),
        {once: true, capture: true},
    ));
}"""
"""Measures from the next input event of a type to the end of the frame that shows its effect."""


def write_annotated_images(directory):
    """Write the images, each with a LabelMe file of 60-vertex polygons."""
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    ring = (45 + 5 * np.sin(7 * angles))[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    for seed, polygon_count in enumerate(POLYGON_COUNTS):
        rgb = cv2.resize(generate_crumb(seed).rgb, IMAGE_SIZE_PX)
        cv2.imwrite(str(directory / f"{seed}.jpg"), rgb[..., ::-1])
        shapes = [{"label": "pore", "points": (ring + centre).tolist()} for centre in POLYGON_CENTRES[:polygon_count]]
        (directory / f"{seed}.json").write_text(json.dumps({"shapes": shapes}))


def wait_until_shown(page, annotation_id):
    page.wait_for_function(f"() => document.querySelector('#editor').dataset.shown === '{annotation_id}'")


def measure_suggestion_ms(page):
    """Return the median duration of a suggestion request, once every image's embedding has been computed."""
    prompts = [{"view": [0, 0, *IMAGE_SIZE_PX], "box": [500 + 99 * index, 500, 3000, 3000]} for index in range(7)]

    def request_suggestion(annotation_id, prompt):
        return post_json(page, f"/api/studies/s/annotations/{annotation_id}/suggest/", prompt)

    def is_embedding_ready(annotation_id):
        return request_suggestion(annotation_id, prompts[0])["state"] == "ready"

    for annotation_id in ANNOTATION_IDS:
        wait_until(partial(is_embedding_ready, annotation_id), "an embedding", 180)
    remaining_prompts = iter(prompts)
    return 1000 * measure_median_seconds(lambda: request_suggestion(1, next(remaining_prompts)), len(prompts))


def measure_opening_ms(page):
    def open_first_annotation():
        page.goto("/studies/s/annotations/1/")
        wait_until_shown(page, 1)

    return 1000 * measure_median_seconds(open_first_annotation)


def measure_editing_ms(page):
    """Select, drag, drop and delete seven polygons of the open annotation. Return each action's median latency."""
    latencies_ms = defaultdict(list)

    def record_latency(action_name, event_type, perform_action):
        page.evaluate(START_TIMER_SCRIPT, event_type)
        perform_action()
        latencies_ms[action_name].append(page.evaluate("latencyMs"))

    viewer_box = page.locator("#viewer").bounding_box()
    for centre in POLYGON_CENTRES[610:2500:300]:
        x, y = convert_to_page(viewer_box, IMAGE_SIZE_PX, centre)
        record_latency("Select", "pointerup", partial(page.mouse.click, x, y))
        page.mouse.down()
        record_latency("Drag", "pointermove", partial(page.mouse.move, x + 15, y + 15))
        record_latency("Drop", "pointerup", page.mouse.up)
        record_latency("Delete", "keydown", partial(page.keyboard.press, "Delete"))
    assert page.locator("#region-count").text_content() == "2,993"
    return {action_name: statistics.median(values) for action_name, values in latencies_ms.items()}


def measure_navigation_ms(page):
    durations_ms = []
    for annotation_id in ANNOTATION_IDS[1:]:
        time.sleep(1.5)  # Lets prefetching finish, as it does while an expert annotates.
        start_time = time.perf_counter()
        page.keyboard.press("ArrowRight")
        wait_until_shown(page, annotation_id)
        durations_ms.append(1000 * (time.perf_counter() - start_time))
    return statistics.median(durations_ms)


def main():
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        image_directory = Path(directory, "images")
        image_directory.mkdir()
        write_annotated_images(image_directory)
        installation = Installation(Path(directory, "home"))
        installation.run_command("import", "s", image_directory)
        installation.run_python(SETUP_SCRIPT)
        try:
            installation.start_server()
            browser = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
            page = browser.new_page(base_url=installation.url, viewport={"width": 1440, "height": 900})
            submit_login_form(page)
            medians_ms = {
                "Assisted click, through the API": measure_suggestion_ms(page),
                "Open with 3,000 polygons": measure_opening_ms(page),
                **measure_editing_ms(page),
                "Next photo": measure_navigation_ms(page),
            }
        finally:
            installation.stop_server()
    print_table(["Action", "Median (ms)"], [[name, round(median_ms)] for name, median_ms in medians_ms.items()])


if __name__ == "__main__":
    main()
