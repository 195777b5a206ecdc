"""Feature extraction with caching: each extractor runs once for each input."""

import io
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from foodqc import parallel
from foodqc.errors import FoodQCError
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.features.deep import DEEP_EXTRACTORS
from foodqc.learn.features.ham import HAM_EXTRACTORS
from foodqc.learn.features.handcrafted import HANDCRAFTED_EXTRACTORS
from foodqc.learn.features.image_crop import ImageCrop, load_crop
from foodqc.runtime import pretrained

FEATURE_EXTRACTORS = HANDCRAFTED_EXTRACTORS | HAM_EXTRACTORS | DEEP_EXTRACTORS


class _FeatureCache:
    """Feature vectors in `context.cache` and on disk, by extractor, pretrained weights, white level and input key."""

    def __init__(self, context: RunContext, extractor_names: Sequence[str]) -> None:
        self.context = context
        self.subdirectories = {}
        for name in extractor_names:
            repository = FEATURE_EXTRACTORS[name].repository
            weights_id = pretrained.fetch_weights(repository)[:12] if repository else "plain"
            self.subdirectories[name] = f"{name}-{weights_id}-{context.white_level}"

    def _build_key(self, extractor_name: str, model_input: ModelInput) -> str:
        return f"{self.subdirectories[extractor_name]}/{model_input.key[:2]}/{model_input.key}.npy"

    def has_features(self, extractor_name: str, model_input: ModelInput) -> bool:
        """Return whether the vector is cached. One that is only on disk is loaded into memory."""
        key = self._build_key(extractor_name, model_input)
        directory = self.context.cache_directory
        if key not in self.context.cache and directory and (directory / key).exists():
            self.context.cache[key] = np.load(io.BytesIO((directory / key).read_bytes()), allow_pickle=False)
        return key in self.context.cache

    def get_features(self, extractor_name: str, model_input: ModelInput) -> np.ndarray:
        return np.asarray(self.context.cache[self._build_key(extractor_name, model_input)])

    def store_features(self, extractor_name: str, model_input: ModelInput, features: np.ndarray) -> None:
        key = self._build_key(extractor_name, model_input)
        self.context.cache[key] = features
        if self.context.cache_directory:
            path = self.context.cache_directory / key
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as temporary_file:
                np.save(temporary_file, features)
            Path(temporary_file.name).replace(path)


def extract_features(
    inputs: Sequence[ModelInput], extractor_names: Sequence[str], context: RunContext
) -> list[np.ndarray]:
    """Return an inputs × features float32 matrix for each of `extractor_names`. Each input is decoded at most once."""
    cache = _FeatureCache(context, [*extractor_names, *context.prefetch_extractors])
    uncached_inputs = {
        model_input.key: model_input
        for model_input in inputs
        if not all(cache.has_features(name, model_input) for name in extractor_names)
    }

    def run_extractors(model_input: ModelInput, crop: ImageCrop, *, use_networks: bool) -> None:
        prefetched_names = context.prefetch_extractors if model_input.region is None else ()
        for name in [*extractor_names, *prefetched_names]:
            extractor = FEATURE_EXTRACTORS[name]
            if bool(extractor.repository) == use_networks and not cache.has_features(name, model_input):
                cache.store_features(name, model_input, extractor.compute(crop).astype(np.float32))

    def load_and_extract(model_input: ModelInput) -> ImageCrop:
        crop = load_crop(model_input, context)
        run_extractors(model_input, crop, use_networks=False)
        return crop

    # Worker threads decode the images and compute handcrafted features, while this thread runs the networks.
    crops = parallel.map_in_threads(load_and_extract, list(uncached_inputs.values()))
    for index, (model_input, crop) in enumerate(crops):
        message = f"Extracting features from photo {index + 1} of {len(uncached_inputs)}"
        context.report_progress(index / len(uncached_inputs), message)
        if isinstance(crop, FoodQCError):
            raise crop
        run_extractors(model_input, crop, use_networks=True)
    return [np.stack([cache.get_features(name, model_input) for model_input in inputs]) for name in extractor_names]
