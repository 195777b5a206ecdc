"""Times estimating large images and training `resnet18-head`, each against plain PyTorch, and retraining `auto`."""

import io
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from PIL import Image

from benchmarks.common import (
    COMPARISON_COLUMNS,
    build_comparison_row,
    create_steak_dataset,
    measure_commands,
    print_table,
)
from foodqc.imaging.backdrop import find_specimen
from foodqc.imaging.preprocess import centre_on_black, orient_image
from foodqc.imaging.renditions import encode_jpeg
from foodqc.io.files import File
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.export.serialization import deserialize_model
from foodqc.learn.registry import create_regressor
from foodqc.runtime import pretrained
from foodqc.runtime.devices import to_batch
from foodqc.synthetic.steak import generate_steak
from tests.api_client import ApiClient
from tests.installation import Installation
from tests.polling import wait_until

LARGE_IMAGE_COUNT = 24
WARM_UP_IMAGE_COUNT = 4
"""These images make the worker load the network, which the peer has also loaded before it is timed."""
PEER_REDUCING_GAPS = {"Pillow and eager PyTorch": None, "the same, with Pillow's draft mode": 1.0}
TRAINING_IMAGE_COUNT = 40
PROGRESS_REPORTS_PER_EPOCH = 32


def compute_eager_features(network, rgb):
    """Return the features of the eight orientations of `rgb`, computed without FoodQC's optimisations."""
    square = centre_on_black(rgb, find_specimen(rgb), 224)
    batch = to_batch([orient_image(square, orientation) for orientation in range(8)])
    with torch.no_grad():
        return network(batch.contiguous().cpu()).numpy()


def wait_until_idle(api, study):
    def is_idle():
        return not any(api.request_json(f"{study}/jobs/?status={status}")["count"] for status in ("queued", "running"))

    wait_until(is_idle, "the job queue to empty", 900)


def run_job(api, study, route, params):
    """POST `params` to the study's API `route`, wait for the job, and return the elapsed seconds."""
    start_time = time.perf_counter()
    api.wait_for_job(api.request_json(f"{study}/{route}", params), study)
    return time.perf_counter() - start_time


def create_large_jpegs():
    """Return JPEGs of 24 megapixels by name. Added noise gives them the size of real photos."""
    noise = np.random.default_rng(0).integers(0, 7, (4000, 6000, 3), np.uint8)
    jpegs = {}
    for index in range(LARGE_IMAGE_COUNT):
        rgb = cv2.resize(generate_steak(100 + index).rgb, (6000, 4000))
        jpegs[f"{index:02}.jpg"] = encode_jpeg(cv2.add(rgb, noise), 92)
    return jpegs


def measure_large_image_inference(api, network):
    """Return a comparison row for each peer. The peer's estimates must agree with FoodQC's."""
    study = "large"
    api.request_json("", {"name": study})
    api.wait_for_job(api.start_import(create_steak_dataset(20), study), study)
    run_job(api, study, "versions/", {"target": "marbling", "method": "resnet18-head", "minutes": 0.1})
    model_path = next((api.installation.home / "files/models").iterdir())
    regressor = deserialize_model(model_path.read_bytes()).regressor

    jpegs = create_large_jpegs()
    image_ids = api.wait_for_job(api.start_import(jpegs, study), study)["result"]["images"]
    wait_until_idle(api, study)
    run_job(api, study, "estimates/", {"target": "marbling", "images": image_ids[:WARM_UP_IMAGE_COUNT]})
    foodqc_seconds = run_job(
        api, study, "estimates/", {"target": "marbling", "images": image_ids[WARM_UP_IMAGE_COUNT:]}
    )
    estimates = {row["path"]: row["value"] for row in api.request_json(f"{study}/estimates/")["results"]}

    timed_paths = list(jpegs)[WARM_UP_IMAGE_COUNT:]
    description = f"{len(timed_paths)} JPEGs of 24 megapixels to estimates, through a job"
    rows = []
    for peer, reducing_gap in PEER_REDUCING_GAPS.items():
        start_time = time.perf_counter()
        for path in timed_paths:
            image = Image.open(io.BytesIO(jpegs[path]))
            image.thumbnail((1024, 1024), Image.Resampling.BOX, reducing_gap)
            peer_estimate = regressor.predict_features(compute_eager_features(network, np.asarray(image))).mean()
            assert abs(peer_estimate - estimates[path]) < 0.3
        rows.append(build_comparison_row(description, peer, foodqc_seconds, time.perf_counter() - start_time))
    return rows


def measure_head_training(network):
    """Return a comparison row. One epoch of the peer is timed, and multiplied by the epochs that FoodQC ran."""
    files = create_steak_dataset(TRAINING_IMAGE_COUNT)
    inputs = [ModelInput(File.from_bytes(path, content)) for path, content in files.items() if path.endswith(".jpg")]
    progress_messages = []
    context = RunContext(on_progress=lambda fraction, message: progress_messages.append(message))
    start_time = time.perf_counter()
    create_regressor("resnet18-head").fit(inputs, np.linspace(1, 9, TRAINING_IMAGE_COUNT), context)
    foodqc_seconds = time.perf_counter() - start_time
    epoch_count = progress_messages.count("Training the network") // PROGRESS_REPORTS_PER_EPOCH

    images = [np.asarray(Image.open(model_input.file.open())) for model_input in inputs]
    start_time = time.perf_counter()
    for rgb in images:
        compute_eager_features(network, rgb)
    peer_seconds = epoch_count * (time.perf_counter() - start_time)
    description = f"Training `resnet18-head`, {TRAINING_IMAGE_COUNT} photos, {epoch_count} epochs"
    return build_comparison_row(description, "the backbone every epoch", foodqc_seconds, peer_seconds)


def import_scores(api, score_lines):
    api.wait_for_job(api.start_import({"scores.csv": b"\n".join(score_lines)}))
    wait_until_idle(api, "s")


def measure_retraining(api):
    """Return rows with the seconds that `auto` takes to retrain after ten new scores, as a job and as a command."""
    files = create_steak_dataset(600)
    score_lines = files.pop("scores.csv").splitlines()
    api.request_json("", {"name": "s"})
    api.wait_for_job(api.start_import(files | {"scores.csv": b"\n".join(score_lines[:-20])}))
    api.request_json("s/versions/", {"target": "marbling"})
    wait_until_idle(api, "s")

    import_scores(api, score_lines[:-10])
    job_seconds = run_job(api, "s", "versions/", {"target": "marbling"})
    import_scores(api, score_lines)
    command = [*api.installation.command, "train", "s", "marbling"]
    command_seconds = measure_commands(command, env=api.installation.env).seconds
    description = "`auto` on 600 photos after ten new scores"
    return [[f"{description}, through a job", job_seconds], [f"{description}, `foodqc train`", command_seconds]]


def main():
    weights_config = {"file": str(pretrained.locate_weights(pretrained.RESNET18))}
    network = timm.create_model(
        "resnet18.a1_in1k", pretrained=True, pretrained_cfg_overlay=weights_config, num_classes=0
    )
    network.eval()
    with tempfile.TemporaryDirectory() as home:
        installation = Installation(Path(home), postgres_url="", redis_url="")
        installation.start_server()
        try:
            api = ApiClient(installation)
            print_table(
                COMPARISON_COLUMNS, [*measure_large_image_inference(api, network), measure_head_training(network)]
            )
            print_table(["Retraining", "Seconds"], measure_retraining(api))
        finally:
            installation.stop_server()


if __name__ == "__main__":
    main()
