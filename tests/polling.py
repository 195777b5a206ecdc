"""Waiting for a condition that another process fulfils."""

import time
from contextlib import suppress


def wait_until(condition, description, timeout_seconds=90):
    """Call `condition` until it returns a true value, and return that value. `OSError` counts as false."""
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(0.1)
    raise TimeoutError(f"Timed out after {timeout_seconds} s while waiting for {description}.")
