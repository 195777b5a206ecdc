"""Response times of a very large study, and of many concurrent users while a model trains."""

import json
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import requests
from playwright.sync_api import sync_playwright

from benchmarks.common import create_steak_dataset, print_table
from tests.api_client import ApiClient
from tests.browser import CHROMIUM_FLAGS, find_chromium
from tests.installation import Installation
from tests.servers import PostgresServer, RedisServer

IMAGE_COUNT = 100_000
SLOW_RESPONSE_MS = 200
LIST_ROUTES_SCRIPT = """
from tests.web.routes import list_routes
print(*(route for name, route in list_routes() if "study>" in route or name == "home"))"""
SQUARE = [[10, 10], [60, 10], [60, 60], [10, 60]]
SQUARE_ANNOTATION = json.dumps({"shapes": [{"label": "fat", "points": SQUARE}]}).encode()


class LargeStudy(NamedTuple):
    api: ApiClient
    session_key: str
    experts: list[dict]
    """The `token` and `annotation_id` of each expert."""
    round_id: int


@contextmanager
def serve_large_study(image_count, expert_count, **server_urls):
    with tempfile.TemporaryDirectory() as home:
        installation = Installation(home, **server_urls).start_server()
        try:
            api = ApiClient(installation)
            api.request_json("", {"name": "s"})
            files = create_steak_dataset(50) | {"0.json": SQUARE_ANNOTATION}
            files = {f"Brand/{path}": content for path, content in files.items()}
            api.wait_for_job(api.start_import(files, naming="{product}/{sample}"))
            api.wait_for_job(api.request_json("s/versions/", {"target": "marbling", "method": "texture-svr"}))
            command = [sys.executable, "-m", "benchmarks.large_study", str(image_count), str(expert_count)]
            output = subprocess.check_output(
                command, env=installation.env | {"DJANGO_SETTINGS_MODULE": "webapp.settings"}
            )
            yield LargeStudy(api, **json.loads(output))
        finally:
            installation.stop_server()


def summarise_response_times(title, milliseconds_by_path):
    slow_paths = [path for path, milliseconds in milliseconds_by_path.items() if milliseconds > SLOW_RESPONSE_MS]
    slow_paths.sort(key=milliseconds_by_path.get, reverse=True)
    path_count = len(milliseconds_by_path)
    details = "; ".join(f"`{path}` {milliseconds_by_path[path]:,.0f} ms" for path in slow_paths)
    return [title, f"{path_count - len(slow_paths)} of {path_count}", details]


def measure_pages(study):
    installation = study.api.installation
    session = requests.Session()
    session.cookies["foodqc_session"] = study.session_key

    def measure_milliseconds(path):
        response = session.get(installation.url + path, allow_redirects=False)
        assert response.status_code < 500, path
        return 1000 * response.elapsed.total_seconds() if response.status_code == 200 else None

    cold_times = {}
    warm_times = {}
    for route in installation.run_python(LIST_ROUTES_SCRIPT).split():
        path = re.sub(r"<[\w:]+>", "1", re.sub(r"<(str:)?study>", "s", route))
        cold_milliseconds = measure_milliseconds(path)
        if cold_milliseconds is None:
            continue
        if cold_milliseconds > 100:
            with ThreadPoolExecutor(3) as pool:  # Fills the cache of every web process.
                list(pool.map(measure_milliseconds, [path] * 6))
        cold_times[path] = cold_milliseconds
        warm_times[path] = float(np.percentile([measure_milliseconds(path) for _ in range(10)], 95))
    return [
        summarise_response_times("First visit after a change", cold_times),
        summarise_response_times("Later visits, 95th percentile", warm_times),
    ]


def start_background_training(api):
    """Return the API path of a segmentation job once it is training."""
    api.request_json("", {"name": "training"})
    files = create_steak_dataset(10) | {f"{index}.json": SQUARE_ANNOTATION for index in range(10)}
    api.wait_for_job(api.start_import(files, "training"), "training")
    job = api.request_json("training/versions/", {"target": "regions", "minutes": 5})
    job_path = f"training/jobs/{job['id']}/"
    api.wait_for_job_state(job_path, message="Training the network")
    return job_path


def simulate_expert(study, label_id, deadline, expert):
    """Save a region or a score about once a second until `deadline`, and return the responses."""
    session = requests.Session()
    session.headers["Authorization"] = f"Bearer {expert['token']}"
    study_url = f"{study.api.installation.url}/api/studies/s"
    revision = 0
    responses = []
    while True:
        time.sleep(random.uniform(0, 2))
        if time.monotonic() >= deadline:
            return responses
        if random.random() < 0.5:
            url = f"{study_url}/annotations/{expert['annotation_id']}/save/"
            body = {"base": revision, "edits": [{"uid": str(revision), "label": label_id, "outline": [[SQUARE]]}]}
            revision += 1
        else:
            url = f"{study_url}/rounds/{study.round_id}/answer/"
            body = {"position": random.randint(1, 50), "value": 5}
        responses.append(session.post(url, json=body))


def measure_concurrent_users(study, duration_seconds=30):
    """Return the numbers of users, requests and errors, and the 95th percentile response time in ms."""
    job_path = start_background_training(study.api)
    label_id = study.api.request_json("s/labels/")["results"][0]["id"]
    simulate_user = partial(simulate_expert, study, label_id, time.monotonic() + duration_seconds)
    with ThreadPoolExecutor(len(study.experts)) as pool:
        responses = [
            response for user_responses in pool.map(simulate_user, study.experts) for response in user_responses
        ]
    study.api.request_json(f"{job_path}cancel/", {})
    error_count = sum(not response.ok for response in responses)
    percentile_seconds = np.percentile([response.elapsed.total_seconds() for response in responses], 95)
    return [len(study.experts), len(responses), error_count, round(1000 * percentile_seconds)]


def measure_plot_seconds(study, point_count=50_000):
    """Time a model's page, with the points of its first plot replaced in the response."""
    base_url = study.api.installation.url

    def replace_points(match):
        points = [{"x": random.random(), "y": random.random(), "label": "x"} for _ in range(point_count)]
        return match[1] + json.dumps(json.loads(match[2]) | {"series": [{"name": "", "points": points}]})

    def rewrite_response(route):
        response = route.fetch()
        body = re.sub(r'(<script type="application/json">)([^<]+)', replace_points, response.text(), count=1)
        route.fulfill(response=response, body=body)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS).new_page()
        page.context.add_cookies([{"name": "foodqc_session", "value": study.session_key, "url": base_url}])
        page.route("**/models/1/", rewrite_response)
        page.goto(f"{base_url}/studies/s/models/1/", wait_until="commit")
        start_time = time.perf_counter()
        page.locator(".chart:has(canvas)").first.hover()
        return time.perf_counter() - start_time


def read_peak_web_memory_mb(installation):
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in installation.list_web_processes()]
    return max(int(re.search(r"VmHWM:\s+(\d+)", status)[1]) for status in statuses) / 1024


def main():
    with (
        PostgresServer() as postgres,
        RedisServer() as redis,
        serve_large_study(IMAGE_COUNT, 50, postgres_url=postgres.url, redis_url=redis.url) as study,
    ):
        print_table([f"{IMAGE_COUNT:,} photos", f"Within {SLOW_RESPONSE_MS} ms", "Slower"], measure_pages(study))
        print(f"The largest web process peaked at {read_peak_web_memory_mb(study.api.installation):.0f} MB.")
        print(f"A plot of 50,000 points is ready in {measure_plot_seconds(study):.1f} s.\n")
        rows = [["PostgreSQL and Redis", *measure_concurrent_users(study)]]
    with serve_large_study(2000, 20, postgres_url="", redis_url="") as study:
        rows.append(["Embedded, 2,000 photos", *measure_concurrent_users(study)])
    print_table(["While a model trains", "People", "Requests", "Errors", "95th percentile (ms)"], rows)


if __name__ == "__main__":
    main()
