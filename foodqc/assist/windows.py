"""Choice of the window to embed. SAM's masks have 256 × 256 cells, so a small object needs a small window."""

from collections.abc import Sequence

from foodqc.assist.prompts import Box

_MIN_WINDOW_SIZE_PX = 256
_MAX_WINDOW_TO_OBJECT_RATIO = 24
"""At this ratio of sizes, the object spans about ten mask cells."""


def choose_view_window(viewport: Box, image_width: int, image_height: int) -> Box:
    """Return `viewport` with a margin, or the full image if that would span 60% of it or more."""
    size = max(1.25 * viewport.size, _MIN_WINDOW_SIZE_PX)
    image_size = max(image_width, image_height)
    return viewport.get_centred_window(size if size < 0.6 * image_size else image_size, image_width, image_height)


def choose_object_window(
    object_bounds: Box, prompt_bounds: Box, current_window: Box, image_width: int, image_height: int
) -> Box | None:
    """Return a smaller window if the object is too small to segment accurately in `current_window`, and else None."""
    size = max(_MAX_WINDOW_TO_OBJECT_RATIO / 2 * object_bounds.size, 2.5 * prompt_bounds.size, _MIN_WINDOW_SIZE_PX)
    if current_window.size <= 2 * size:
        return None
    return prompt_bounds.get_centred_window(size, image_width, image_height)


def find_reusable_window(embedded_windows: Sequence[Box], requested: Box, prompt_bounds: Box) -> Box | None:
    """Return the embedded window closest in size to `requested` that contains the prompt with a margin, if any."""
    padded_size = prompt_bounds.size + 0.15 * requested.size
    padded = prompt_bounds.get_centred_window(padded_size, int(requested.right), int(requested.bottom))
    required = Box(max(padded.left, requested.left), max(padded.top, requested.top), padded.right, padded.bottom)
    candidates = [
        window
        for window in embedded_windows
        if window.contains(required) and window.contains(prompt_bounds) and 0.7 <= window.size / requested.size <= 1.6
    ]
    return min(candidates, key=lambda window: abs(window.size - requested.size), default=None)
