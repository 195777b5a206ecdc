"""Run-length encoding of binary masks, as in COCO and CVAT. Runs alternate, starting with the background."""

from collections.abc import Sequence

import numpy as np

_CHARACTER_OFFSET = 48
_VALUE_MASK = 0b011111
_SIGN_BIT = 0b010000
_CONTINUATION_BIT = 0b100000


def decode_run_lengths(run_lengths: Sequence[int], pixel_count: int) -> np.ndarray:
    """Return a boolean array of shape `(pixel_count,)`."""
    if sum(run_lengths) != pixel_count or min(run_lengths) < 0:
        raise ValueError(f"a mask's run lengths must be non-negative and sum to {pixel_count} pixels")
    return np.repeat(np.arange(len(run_lengths)) % 2 == 1, run_lengths)


def encode_run_lengths(flat_mask: np.ndarray) -> list[int]:
    """Return the run lengths of a one-dimensional boolean array."""
    run_starts = np.flatnonzero(np.diff(flat_mask, prepend=False))
    return np.diff([0, *run_starts, len(flat_mask)]).tolist()


def decompress_coco_counts(text: str) -> list[int]:
    """Return the run lengths in a compressed COCO `counts` string.

    Each is a signed integer with 5 bits per character. From the fourth on, it is a difference from the run two before.
    """
    run_lengths: list[int] = []
    value = 0
    shift = 0
    for character in text.encode("ascii"):
        bits = character - _CHARACTER_OFFSET
        value |= (bits & _VALUE_MASK) << shift
        shift += 5
        if shift > 60:
            raise ValueError("a run length exceeds 60 bits")
        if bits & _CONTINUATION_BIT:
            continue
        if bits & _SIGN_BIT:
            value -= 1 << shift
        run_lengths.append(value + (run_lengths[-2] if len(run_lengths) > 2 else 0))
        value = 0
        shift = 0
    return run_lengths
