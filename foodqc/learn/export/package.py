"""A model version as one file that runs without a database: `foodqc.load(path).predict("photo.jpg")`.

The file is a ZIP archive of `manifest.json`, `card.md` and `model.safetensors`.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from foodqc import limits
from foodqc.errors import FoodQCError, InvalidFileError
from foodqc.imaging.scale import validate_px_per_mm
from foodqc.io.archives import open_archive
from foodqc.io.files import File
from foodqc.learn.contracts import SegmentationResult
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.export.serialization import deserialize_model
from foodqc.learn.inference import FittedModel, InferencePipeline, TissueThreshold
from foodqc.learn.tasks.classification.model import ClassificationModel
from foodqc.learn.tasks.regression.model import Estimate, RegressionModel
from foodqc.learn.tasks.segmentation.model import SegmentationModel
from foodqc.regions.shapes import LabelledGeometry
from foodqc.schema import JsonObject

PACKAGE_SUFFIX = ".foodqc"
_PACKAGE_FORMAT_VERSION = 1
"""The version of the archive's layout. `model.safetensors` has its own."""
_MANIFEST_NAME = "manifest.json"
_CARD_NAME = "card.md"
_WEIGHTS_NAME = "model.safetensors"


@dataclass
class Package:
    """An exported model version."""

    model: FittedModel
    about: JsonObject
    """The manifest: `task`, `target`, `version`, `method`, `labels`, `evaluation`, `provenance` and more."""
    weights: bytes
    """The content of `model.safetensors`."""

    def predict(
        self,
        photo: Path | str | File,
        px_per_mm: float | None = None,
        outlines: Sequence[LabelledGeometry] | None = None,
    ) -> Estimate | list[Estimate] | SegmentationResult:
        """Run the model on the image file `photo`, whose scale is `px_per_mm` if it is known.

        - A segmentation model returns a `SegmentationResult`.
        - A classification model returns one too, for `outlines` or else for the regions of the tissue threshold.
        - A regression model returns an `Estimate`. If it was trained on regions, or is given `outlines`, it returns a
          list with one for each region.
        """
        validate_px_per_mm(px_per_mm)
        image = ModelInput(photo if isinstance(photo, File) else File.from_disk(photo), px_per_mm=px_per_mm)
        if isinstance(self.model, SegmentationModel):
            return InferencePipeline(segmentation_model=self.model).predict_regions(image, RunContext())
        if isinstance(self.model, ClassificationModel):
            pipeline = InferencePipeline(TissueThreshold(self.model.white_level), classification_model=self.model)
            regions = None if outlines is None else SegmentationResult(list(outlines))
            return pipeline.predict_regions(image, RunContext(), regions)
        if self.model.regressor.input_attributes:
            raise FoodQCError("This model works on readings, not photos. Use `predict_readings`.")
        is_trained_on_regions = bool(self.about["labels"])
        if outlines is None and is_trained_on_regions and not self.model.regressor.locates_regions:
            raise FoodQCError("This model scores outlined regions. Give their `outlines`.")
        estimates = _estimate_or_raise(self.model, self.model.build_inputs(image, outlines))
        return estimates if is_trained_on_regions or outlines is not None else estimates[0]

    def predict_readings(self, *readings: float) -> Estimate:
        """Run a model of instrument readings on one value for each of its input attributes."""
        if not isinstance(self.model, RegressionModel) or not self.model.regressor.input_attributes:
            raise FoodQCError("This model does not take these readings. It works on photos: use `predict`.")
        attribute_names = self.model.regressor.input_attributes
        if len(readings) != len(attribute_names):
            raise FoodQCError(
                f"This model does not take these readings. It needs {', '.join(attribute_names)}; got {list(readings)}."
            )
        return _estimate_or_raise(self.model, [ModelInput.from_readings(readings)])[0]


def _estimate_or_raise(model: RegressionModel, inputs: Sequence[ModelInput]) -> list[Estimate]:
    estimates = []
    for outcome in InferencePipeline(regression_model=model).estimate_inputs(inputs, RunContext()):
        if isinstance(outcome.result, InvalidFileError):
            raise outcome.result
        estimates.append(outcome.result)
    return estimates


def build_package(weights: bytes, metadata: JsonObject, card: str) -> bytes:
    """Return the archive of the serialized model `weights`, a manifest with `metadata`, and the Markdown `card`."""
    manifest = metadata | {"format": _PACKAGE_FORMAT_VERSION, "sha256": hashlib.sha256(weights).hexdigest()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_MANIFEST_NAME, json.dumps(manifest, indent=1), zipfile.ZIP_DEFLATED)
        archive.writestr(_CARD_NAME, card)
        archive.writestr(_WEIGHTS_NAME, weights)
    return buffer.getvalue()


def read_package(file: File) -> Package:
    """Open an exported model. Raise `FoodQCError` if it is damaged, modified or from a newer release."""
    with ExitStack() as exit_stack:
        entries = {entry.path.rpartition("/")[2]: entry for entry in open_archive(file, exit_stack)}
        try:
            manifest = json.loads(entries[_MANIFEST_NAME].read(limits.TABLE_BYTES))
            if manifest["format"] > _PACKAGE_FORMAT_VERSION:
                raise FoodQCError(f"{file.path} was made by a newer FoodQC. Upgrade to open it.")
            weights = entries[_WEIGHTS_NAME].read()
            if hashlib.sha256(weights).hexdigest() != manifest["sha256"]:
                raise FoodQCError(f"{_WEIGHTS_NAME} in {file.path} has been changed since it was exported.")
        except (KeyError, ValueError, TypeError, RecursionError):
            raise FoodQCError(f"{file.path} is not a FoodQC model, or it is damaged.") from None
    model = deserialize_model(weights)
    return Package(model, manifest | {"task": model.task.value}, weights)
