"""Pauses jobs at a progress that a test requests, so that no test races a worker. See `Installation.pause_jobs`."""

import os
import sys
import time
from importlib.machinery import PathFinder
from pathlib import Path


def patch_runner(runner):
    report_progress = runner.JobContext.report_progress

    def report_progress_after_pause(context, fraction, message):
        directory = Path(os.environ["FOODQC_TEST_PAUSE_DIRECTORY"])
        for request_path in directory.glob(f"pause-{context.job.kind}-*"):
            pause_fraction = int(request_path.name.rpartition("-")[2]) / 100
            while request_path.exists() and fraction >= pause_fraction:
                (directory / "paused").touch()
                time.sleep(0.05)
        report_progress(context, fraction, message)

    runner.JobContext.report_progress = report_progress_after_pause


class RunnerImportHook:
    """Patches `webapp.jobs.runner` once it has been imported."""

    @staticmethod
    def find_spec(name, path, target=None):
        if name != "webapp.jobs.runner":
            return None
        spec = PathFinder.find_spec(name, path)
        exec_module = spec.loader.exec_module

        def exec_and_patch(module):
            exec_module(module)
            patch_runner(module)

        spec.loader.exec_module = exec_and_patch
        return spec


sys.meta_path.insert(0, RunnerImportHook)
