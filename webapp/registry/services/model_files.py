"""Reading, verifying and caching the stored file of a model version."""

import hashlib
import threading
from collections import OrderedDict

from foodqc.errors import FoodQCError
from foodqc.learn.export.serialization import deserialize_model
from foodqc.learn.inference import FittedModel
from webapp.core import storage
from webapp.registry.models import ModelVersion

MAX_CACHED_MODELS = 4

_models_by_hash: OrderedDict[str, FittedModel] = OrderedDict()
_cache_lock = threading.Lock()


def read_model_file(version: ModelVersion) -> bytes:
    """Return the file of `version`. Raise `FoodQCError` if it is missing or does not match the version's hash."""
    subject = f"The file of {version}, {version.storage_path}," if version.pk else f"The file {version.storage_path}"
    content = storage.read_file(version.storage_path)
    if content is None:
        raise FoodQCError(f"{subject} is missing.")
    if hashlib.sha256(content).hexdigest() != version.sha256:
        raise FoodQCError(f"{subject} has been changed since training.")
    return content


def load_model(version: ModelVersion) -> FittedModel:
    """Return the fitted model of `version`.

    The file is verified on every call. The `MAX_CACHED_MODELS` most recently used models stay in memory, and on the GPU.
    """
    content = read_model_file(version)
    with _cache_lock:
        if version.sha256 not in _models_by_hash:
            _models_by_hash[version.sha256] = deserialize_model(content)
        _models_by_hash.move_to_end(version.sha256)
        if len(_models_by_hash) > MAX_CACHED_MODELS:
            _models_by_hash.popitem(last=False)
        return _models_by_hash[version.sha256]


def load_typed_model[M](version: ModelVersion, model_type: type[M]) -> M:
    """Return the fitted model of `version`, whose task the caller knows to be that of `model_type`."""
    model = load_model(version)
    if not isinstance(model, model_type):
        raise TypeError(f"{version.storage_path} holds a {type(model).__name__}; expected a {model_type.__name__}.")
    return model
