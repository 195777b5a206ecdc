"""Extension points through which a lower layer calls a higher one without importing it.

The lower app declares the extension point in its `hooks.py`. The higher app registers a dotted path in
`AppConfig.ready()`. Paths are imported on first use, so starting Django loads no scientific library.
"""

from collections.abc import Callable

from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string


class Hook[**P, R]:
    """Any number of callbacks with the same signature, called in the order of `INSTALLED_APPS`."""

    def __init__(self) -> None:
        self.paths: list[str] = []

    def register(self, path: str) -> None:
        """Add the function at dotted `path`. Registering the same path again has no effect."""
        if path not in self.paths:
            self.paths.append(path)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> list[R]:
        """Call each callback in the caller's transaction and return their results. Exceptions propagate."""
        callbacks: list[Callable[P, R]] = [import_string(path) for path in self.paths]
        return [callback(*args, **kwargs) for callback in callbacks]


class Provider[T]:
    """Exactly one implementation of `T`, which is a protocol or a function type."""

    def __init__(self) -> None:
        self.path: str | None = None

    def register(self, path: str) -> None:
        """Set the implementation to the object at dotted `path`."""
        if self.path not in (None, path):
            raise ImproperlyConfigured(f"Cannot register provider {path!r}: {self.path!r} is already registered.")
        self.path = path

    def get(self) -> T:
        """Import and return the registered implementation."""
        if self.path is None:
            raise ImproperlyConfigured("No installed app registered an implementation of this provider.")
        return import_string(self.path)
