"""Extension points through which the registry reaches the apps above it."""

from collections.abc import Mapping

from webapp.core.extensions import Hook

images_flagged: Hook[[Mapping[int, str]], None] = Hook()
"""Called with the reason, by image ID, when a current result has an image quality issue or is out of distribution."""
