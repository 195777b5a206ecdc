"""The command lines of the web server and the workers."""

import sys

from foodqc.parallel import THREAD_COUNT

# `-P` keeps the working directory off `sys.path`, so that its files cannot shadow installed modules.
PYTHON_COMMAND = [sys.executable, "-P"]


def build_worker_command(*queue_names: str) -> list[str]:
    """Return the command of a Celery worker that runs one job at a time from `queue_names`."""
    return [
        *PYTHON_COMMAND,
        "-Wignore:You're running the worker",
        "-c",
        "from celery.__main__ import main; main()",
        "--quiet",
        "--app=workers.app",
        "worker",
        f"--queues={','.join(queue_names)}",
        "--pool=solo",
        "--loglevel=warning",
        "--without-gossip",
        "--without-mingle",
        "--without-heartbeat",
    ]


def build_web_command(socket_descriptor: int) -> list[str]:
    """Return the command of a Gunicorn server that inherits the listening socket `socket_descriptor`."""
    return [
        *PYTHON_COMMAND,
        "-m",
        "gunicorn",
        f"--bind=fd://{socket_descriptor}",
        "--preload",
        f"--workers={min(4, max(2, THREAD_COUNT))}",
        "--threads=6",
        "--graceful-timeout=3",
        "--timeout=120",
        "--log-level=warning",
        "--no-control-socket",
        "--config=python:webapp.gunicorn_hooks",
        "webapp.wsgi",
    ]
