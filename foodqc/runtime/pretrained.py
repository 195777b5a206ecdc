"""Published weights: fetched once at a pinned revision, checked by hash, and never replaced by random ones."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from foodqc.errors import FoodQCError

if TYPE_CHECKING:
    import torch

SAM = "facebook/sam2.1-hiera-tiny"
RESNET18 = "timm/resnet18.a1_in1k"
RESNET50 = "timm/resnet50.a1_in1k"
DENSENET = "timm/densenet121.ra_in1k"
DINOV2 = "timm/vit_small_patch14_dinov2.lvd142m"
WEIGHTS_FILENAME = "model.safetensors"
_MAX_TIMEOUT_SECONDS = 86_400


@dataclass(frozen=True)
class Pin:
    """The exact files of a pretrained model."""

    revision: str
    """A commit of the Hugging Face repository."""
    sha256: str
    """The hash of `WEIGHTS_FILENAME` at that commit."""
    filenames: tuple[str, ...] = (WEIGHTS_FILENAME,)


# Stored models depend on these exact files, so a pin never changes. Other weights get an entry of their own.
PINS = {
    DINOV2: Pin(
        "4610ca143709d58a633b6397a74412c2c3842454", "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081"
    ),
    RESNET18: Pin(
        "491b427b45c94c7fb0e78b5474cc919aff584bbf", "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
    ),
    RESNET50: Pin(
        "767268603ca0cb0bfe326fa87277f19c419566ef", "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"
    ),
    DENSENET: Pin(
        "92007b6200e0b4a4fe68cb4e3947022a928aaaae", "eae900d8ae5b3716efa7f443fcc692aeb5a7f01f72581835c03c8c495f9eda10"
    ),
    SAM: Pin(
        "de431c4043854a71d8101e17995dfe596bf101a5",
        "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
        (WEIGHTS_FILENAME, "config.json"),
    ),
}
ALEXNET = "torchvision/alexnet-owt-7be5be79"
ALEXNET_SHA256 = "7be5be79"
"""torchvision publishes only a prefix of the hash, and checks it after downloading."""
_ALEXNET_URL = "https://download.pytorch.org/models/alexnet-owt-7be5be79.pth"


class WeightsUnavailable(FoodQCError):
    """Pretrained weights are not cached and cannot be downloaded, or do not match their pin."""


@cache
def _compute_sha256(path: Path, modified_ns: int) -> str:
    """`modified_ns` is part of the cache key, so that a replaced file is hashed again."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _matches_pin(path: Path, pin: Pin) -> bool:
    is_complete = all(path.with_name(filename).exists() for filename in pin.filenames)
    return is_complete and _compute_sha256(path, path.stat().st_mtime_ns) == pin.sha256


def locate_weights(repository: str) -> Path:
    """Return the pinned weights file in the Hugging Face cache (`HF_HOME`), downloading it if it is not there."""
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    if repository not in PINS:  # An imported model file must not choose what the server downloads.
        raise FoodQCError(f"{repository} is not among the pretrained weights that FoodQC supports.")
    pin = PINS[repository]
    for revision in (pin.revision, "main"):  # An offline site may hold the same file under another commit.
        cached_path = try_to_load_from_cache(repository, WEIGHTS_FILENAME, revision=revision)
        if isinstance(cached_path, str) and _matches_pin(Path(cached_path), pin):
            return Path(cached_path)
    # The HTTP client overflows on a timeout above 24 days, which sites set to mean no timeout.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    try:
        paths = [hf_hub_download(repository, name, revision=pin.revision) for name in pin.filenames]
    except Exception as error:  # The client raises its own, its HTTP library's and the system's errors.
        raise WeightsUnavailable(
            f"The pretrained weights {repository} are not on this machine and could not be downloaded "
            f"({type(error).__name__})."
        ) from error
    if not _matches_pin(Path(paths[0]), pin):
        raise WeightsUnavailable(
            f"The pretrained weights {repository} do not have the SHA-256 {pin.sha256}. "
            "Delete them from HF_HOME, so that they are downloaded again."
        )
    return Path(paths[0])


def load_alexnet_weights() -> "dict[str, torch.Tensor]":
    """Return AlexNet's state dictionary from torchvision's host. Only tensors are deserialized from the file."""
    import torch.hub

    try:
        return torch.hub.load_state_dict_from_url(_ALEXNET_URL, progress=False, check_hash=True, weights_only=True)
    except (OSError, RuntimeError) as error:
        raise WeightsUnavailable(
            "AlexNet's pretrained weights are not on this machine and could not be downloaded."
        ) from error


def fetch_weights(repository: str) -> str:
    """Download the weights if they are not cached, and return their hash."""
    if repository == ALEXNET:
        load_alexnet_weights()
        return ALEXNET_SHA256
    locate_weights(repository)
    return PINS[repository].sha256


def get_weight_hashes(repositories: Iterable[str]) -> dict[str, str]:
    """Return the hash of each repository's weights, downloading them if necessary. Blank names are skipped."""
    return {repository: fetch_weights(repository) for repository in repositories if repository}


def verify_weights(expected_hashes: dict[str, str]) -> None:
    """Raise `FoodQCError` unless each repository's weights have the hash in `expected_hashes`."""
    for repository, sha256 in expected_hashes.items():
        if fetch_weights(repository) != sha256:
            raise FoodQCError(f"The pretrained weights {repository} are not those that this model was trained with.")
