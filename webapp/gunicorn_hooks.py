"""Gunicorn's server hooks. Gunicorn determines their names and parameters."""

import os
import signal
from typing import Protocol


class GunicornWorker(Protocol):
    pid: int


def _ignore_stop_signals() -> None:
    """Keep a second signal from interrupting shutdown: Ctrl+C arrives from the terminal and from the parent process."""
    for signal_number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(signal_number, signal.SIG_IGN)


def worker_exit(server: object, worker: GunicornWorker) -> None:
    """Protect the shutdown of `worker`. The master process also calls this hook, for a worker that no longer exists."""
    if worker.pid == os.getpid():
        _ignore_stop_signals()


def on_exit(server: object) -> None:
    """Protect the shutdown of the master process."""
    _ignore_stop_signals()
