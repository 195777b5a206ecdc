"""How time and memory grow with the number of images, and the speed-up from a second worker."""

import json
import shutil
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.common import create_steak_dataset, measure_commands, print_table
from tests.factories import write_files
from tests.installation import Installation
from tests.polling import wait_until
from tests.servers import PostgresServer, RedisServer

IMAGE_COUNTS = (150, 1500)
POLYGON = [[10 + index, 10 + index % 2] for index in range(30)] + [[40, 40], [10, 40]]
TIME_PREDICTION_SCRIPT = """
import time
from django.conf import settings
from webapp.registry.models import Estimate, ModelVersion
from webapp.registry.services.inference.jobs import start_prediction
settings.PUBLISH_JOBS = True
Estimate.objects.all().delete()
start_time = time.perf_counter()
job = start_prediction(ModelVersion.objects.get(), None, {image_ids})
while job.is_active:
    time.sleep(0.1)
    job.refresh_from_db()
print(time.perf_counter() - start_time)
"""


def measure_study_commands(installation, directory, image_count):
    """Return the measurement of each command by name, each with an empty feature cache."""
    files = create_steak_dataset(image_count)
    annotation = json.dumps({"shapes": [{"label": "fat", "points": POLYGON}]})
    files |= {path.replace(".jpg", ".json"): annotation for path in files if path.endswith(".jpg")}
    commands = {
        "Import": ["import", "s", write_files(directory, files)],
        "Export": ["export", "s", "--format", "coco", "-o", installation.home / "coco.json"],
        "Training": ["train", "s", "marbling", "--method", "texture-svr"],
        "Batch inference": ["predict", "s", "marbling", directory],
    }
    measurements = {}
    for name, arguments in commands.items():
        shutil.rmtree(installation.home / "cache", ignore_errors=True)
        measurements[name] = measure_commands([*installation.command, *arguments], env=installation.env)
    return measurements


def measure_worker_scaling(installation):
    """Return the seconds that a batch takes with one worker and with two, each pinned to one core."""
    foodqc_command = installation.command
    workers = []
    durations = []

    def are_workers_idle():
        return all(psutil.Process(worker.pid).cpu_percent(1) < 5 for worker in workers)

    try:
        for core in psutil.Process().cpu_affinity()[:2]:
            installation.command = ["taskset", "-c", str(core), *foodqc_command]
            workers.append(installation.spawn_command("worker", "infer"))
            installation.run_python(TIME_PREDICTION_SCRIPT.format(image_ids=list(range(1, 300))))  # Warm-up.
            wait_until(are_workers_idle, "the workers to start")
            shutil.rmtree(installation.home / "cache")
            durations.append(float(installation.run_python(TIME_PREDICTION_SCRIPT.format(image_ids=None))))
            time.sleep(1)
    finally:
        for worker in workers:
            worker.kill()
    return durations


def main():
    with tempfile.TemporaryDirectory() as scratch, PostgresServer() as postgres, RedisServer() as redis:
        rows = {}
        for image_count in IMAGE_COUNTS:
            installation = Installation(
                Path(scratch, f"home{image_count}"), postgres_url=postgres.url, redis_url=redis.url
            )
            installation.run_command("migrate")
            measurements = measure_study_commands(installation, Path(scratch, str(image_count)), image_count)
            for name, measurement in measurements.items():
                rows.setdefault(name, [name]).extend([measurement.seconds, measurement.peak_mb])
        columns = [f"{image_count:,} photos ({unit})" for image_count in IMAGE_COUNTS for unit in ("s", "MB")]
        print_table(["Command", *columns], rows.values())
        one_worker_seconds, two_workers_seconds = measure_worker_scaling(installation)
        row = [one_worker_seconds, two_workers_seconds, f"{one_worker_seconds / two_workers_seconds:.2f}×"]
        print_table(["One worker (s)", "Two, a core each (s)", "Speed-up"], [row])


if __name__ == "__main__":
    main()
