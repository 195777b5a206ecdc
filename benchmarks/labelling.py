"""Uploading, listing, saving and exporting through the API, compared with Label Studio on loopback.

The environment variable LABEL_STUDIO names its command, installed from PyPI in a separate environment.
"""

import io
import json
import os
import statistics
import subprocess
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import requests

from benchmarks.common import (
    COMPARISON_COLUMNS,
    build_comparison_row,
    create_steak_dataset,
    measure_median_seconds,
    print_table,
)
from tests.api_client import ApiClient
from tests.installation import Installation
from tests.polling import wait_until
from tests.servers import find_free_port

IMAGE_COUNT = 1000
IMAGE_WIDTH_PX = 720
IMAGE_HEIGHT_PX = 540
ANNOTATED_IMAGE_COUNT = 200
UPLOAD_BATCH_SIZE = 50
ANGLES = np.arange(40) / 6.4
POLYGONS = [(9 * np.c_[np.cos(ANGLES), np.sin(ANGLES)] + (20 + 20 * index, 80)).round(2) for index in range(10)]

LABEL_STUDIO_TOKEN = "for-this-benchmark"
LABEL_STUDIO_CONFIG = (
    '<View><Image name="i" value="$image"/>'
    '<PolygonLabels name="l" toName="i"><Label value="fat"/></PolygonLabels></View>'
)
LABEL_STUDIO_SETTINGS = {
    "ENABLE_LEGACY_API_TOKEN": "true",
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
}


@dataclass
class Timings:
    """Durations in seconds."""

    upload: float
    upload_and_decode: float
    list_page: float
    save: float
    export: float


def measure_seconds(function, *args):
    start_time = time.perf_counter()
    function(*args)
    return time.perf_counter() - start_time


def upload_in_batches(upload_batch, images):
    """Call `upload_batch` on batches of `images`, which are (filename, content) pairs, from two threads."""
    batches = [images[start : start + UPLOAD_BATCH_SIZE] for start in range(0, len(images), UPLOAD_BATCH_SIZE)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(upload_batch, batches))


def measure_foodqc(api, images):
    api.request_json("", {"name": "s"})
    label_id = api.request_json("s/labels/", {"name": "fat"})["id"]
    upload_path = f"s/imports/{api.request_json('s/imports/', {})['id']}/"

    def upload_batch(batch):
        api.request_json(f"{upload_path}files/", files=[("file", image) for image in batch])

    def export_annotations():
        job = api.wait_for_job(api.request_json("s/exports/", {"format": "coco"}))
        coco = api.request_json(f"s/exports/{job['id']}/")
        assert len(coco["annotations"]) == len(POLYGONS) * ANNOTATED_IMAGE_COUNT

    upload_seconds = measure_seconds(upload_in_batches, upload_batch, images)
    start_time = time.perf_counter()
    import_job = api.wait_for_job(api.request_json(f"{upload_path}start/", {}))
    decode_seconds = time.perf_counter() - start_time
    api.wait_for_job(api.request_json("s/jobs/?kind=tiles")["results"][0])
    list_seconds = measure_median_seconds(lambda: api.request_json("s/images/?page_size=100"), 15)
    assert api.request_json("s/images/")["count"] == IMAGE_COUNT

    edits = [
        {"uid": str(index), "label": label_id, "outline": [[ring.tolist()]]} for index, ring in enumerate(POLYGONS)
    ]
    save_durations = []
    for image_id in import_job["result"]["images"][:ANNOTATED_IMAGE_COUNT]:
        annotation = api.request_json("s/annotations/", {"image": image_id})
        annotation_path = f"s/annotations/{annotation['id']}/"
        save_durations.append(measure_seconds(api.request_json, f"{annotation_path}save/", {"base": 0, "edits": edits}))
        api.request_json(f"{annotation_path}submit/", {"revision": 1})
    return Timings(
        upload=upload_seconds,
        upload_and_decode=upload_seconds + decode_seconds,
        list_page=list_seconds,
        save=statistics.median(save_durations),
        export=measure_median_seconds(export_annotations),
    )


@contextmanager
def run_label_studio(command, data_directory):
    """Run Label Studio on a free loopback port, and yield its URL."""
    port = find_free_port()
    url = f"http://127.0.0.1:{port}"
    arguments = [
        "start",
        "--no-browser",
        "--internal-host=127.0.0.1",
        f"--port={port}",
        f"--data-dir={data_directory}",
        "--log-level=ERROR",
        "--username=owner@example.org",
        "--password=for this benchmark",
        f"--user-token={LABEL_STUDIO_TOKEN}",
        "--enable-legacy-api-token",
    ]
    prefixed_settings = {f"LABEL_STUDIO_{name}": value for name, value in LABEL_STUDIO_SETTINGS.items()}
    env = os.environ | LABEL_STUDIO_SETTINGS | prefixed_settings
    server = psutil.Popen([command, *arguments], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: requests.get(f"{url}/health").ok, "Label Studio", 400)
        yield url
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()


def build_label_studio_result(ring):
    """Return `ring` as a Label Studio polygon, whose coordinates are percentages of the image's size."""
    points_pct = 100 * ring / (IMAGE_WIDTH_PX, IMAGE_HEIGHT_PX)
    return {
        "from_name": "l",
        "to_name": "i",
        "type": "polygonlabels",
        "original_width": IMAGE_WIDTH_PX,
        "original_height": IMAGE_HEIGHT_PX,
        "value": {"points": points_pct.tolist(), "polygonlabels": ["fat"]},
    }


def measure_label_studio(url, images):
    def send_request(path, body=None, **options):
        method = "POST" if body or options else "GET"
        headers = {"Authorization": f"Token {LABEL_STUDIO_TOKEN}"}
        response = requests.request(method, f"{url}/api/{path}", json=body, headers=headers, **options)
        response.raise_for_status()
        return response

    project_id = send_request("projects/", {"title": "bench", "label_config": LABEL_STUDIO_CONFIG}).json()["id"]

    def upload_batch(batch):
        send_request(f"projects/{project_id}/import", files=[(name, (name, content)) for name, content in batch])

    def export_annotations():
        response = send_request(f"projects/{project_id}/export?exportType=COCO")
        coco = json.loads(zipfile.ZipFile(io.BytesIO(response.content)).read("result.json"))
        assert len(coco["annotations"]) == len(POLYGONS) * ANNOTATED_IMAGE_COUNT

    upload_seconds = measure_seconds(upload_in_batches, upload_batch, images)
    list_seconds = measure_median_seconds(lambda: send_request(f"tasks/?project={project_id}&page_size=100"), 15)
    task_page = send_request(f"tasks/?project={project_id}&page_size={ANNOTATED_IMAGE_COUNT}").json()
    assert task_page["total"] == IMAGE_COUNT
    body = {"result": [build_label_studio_result(ring) for ring in POLYGONS]}
    save_durations = [
        measure_seconds(send_request, f"tasks/{task['id']}/annotations/", body) for task in task_page["tasks"]
    ]
    return Timings(
        upload=upload_seconds,
        upload_and_decode=upload_seconds,
        list_page=list_seconds,
        save=statistics.median(save_durations),
        export=measure_median_seconds(export_annotations),
    )


def main():
    label_studio_command = os.environ.get("LABEL_STUDIO")
    if not label_studio_command:
        print("Not run: LABEL_STUDIO does not name Label Studio's command.\n")
        return
    files = create_steak_dataset(IMAGE_COUNT, IMAGE_WIDTH_PX)
    images = [(name, content) for name, content in files.items() if name.endswith(".jpg")]
    with tempfile.TemporaryDirectory() as directory:
        installation = Installation(Path(directory, "foodqc"), postgres_url="", redis_url="")
        try:
            foodqc_timings = measure_foodqc(ApiClient(installation.start_server()), images)
        finally:
            installation.stop_server()
        with run_label_studio(label_studio_command, Path(directory, "label-studio")) as url:
            peer_timings = measure_label_studio(url, images)
    titles_by_field = {
        "upload": f"Upload {IMAGE_COUNT:,} photos",
        "upload_and_decode": "The same, until FoodQC has decoded each and made its thumbnail",
        "list_page": "List 100 photos",
        "save": "Save ten polygons",
        "export": f"Export {ANNOTATED_IMAGE_COUNT} photos as COCO",
    }
    rows = [
        build_comparison_row(title, "Label Studio", getattr(foodqc_timings, field), getattr(peer_timings, field))
        for field, title in titles_by_field.items()
    ]
    print_table(COMPARISON_COLUMNS, rows)


if __name__ == "__main__":
    main()
