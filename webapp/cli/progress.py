"""Progress reports on stderr."""

import math
import sys
import threading
import time
from typing import Self

import click

LOG_INTERVAL_SECONDS = 5
BAR_FORMAT = "{percentage:3.0f}%|{bar:20}| {elapsed} {desc}"

_BAR_LOCK = threading.RLock()


class ProgressBar:
    """A progress callback: a tqdm bar on a terminal, and otherwise a log line at most every few seconds.

    Use it as a context manager, which removes the bar on exit.
    """

    def __init__(self) -> None:
        from tqdm import tqdm

        # The default lock starts multiprocessing's resource tracker, which imports modules from the working directory.
        tqdm.set_lock(_BAR_LOCK)
        # With `disable=None`, tqdm writes only to a terminal. Its carriage returns would garble a log.
        self._bar = tqdm(total=1, bar_format=BAR_FORMAT, disable=None, leave=False, miniters=0, dynamic_ncols=True)
        self._last_log_time = -math.inf

    def __call__(self, fraction: float, message: str) -> None:
        """Report that `fraction` (0 to 1) of the work is done, and that `message` describes the current step."""
        if sys.stderr.isatty():
            self._bar.set_description_str(message, refresh=False)
            self._bar.update(min(fraction, 1) - self._bar.n)  # tqdm warns about a value above the total.
        elif time.monotonic() - self._last_log_time > LOG_INTERVAL_SECONDS:
            self._last_log_time = time.monotonic()
            click.echo(f"{fraction:4.0%} {message}", err=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._bar.close()
