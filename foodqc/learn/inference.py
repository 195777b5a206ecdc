"""The inference pipeline: segmentation, then classification, then regression, each on the output of the stage before.

Exported packages, commands and the web app's jobs all predict through it.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from foodqc.errors import InvalidFileError
from foodqc.learn.contracts import SegmentationResult
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.tasks.classification.model import ClassificationModel
from foodqc.learn.tasks.regression.model import Estimate, RegressionModel
from foodqc.learn.tasks.segmentation.model import SegmentationModel
from foodqc.measure.settings import TissueSettings
from foodqc.regions.labels import UNCLASSIFIED_LABEL
from foodqc.regions.shapes import LabelledGeometry

type FittedModel = RegressionModel | SegmentationModel | ClassificationModel

_ESTIMATE_BATCH_SIZE = 32


@dataclass(frozen=True)
class Outcome[T]:
    """The prediction for one input, or the error that its file caused."""

    model_input: ModelInput
    result: T | InvalidFileError


@dataclass(frozen=True)
class TissueThreshold:
    """The plant tissue paper's threshold. It takes the place of a segmentation model, and needs no training."""

    white_level: int
    settings: TissueSettings | None = None

    def predict(self, image: ModelInput, context: RunContext | None = None) -> SegmentationResult:
        """Return the tissue elements of `image`, labelled `UNCLASSIFIED_LABEL`."""
        from foodqc.imaging.read import read_image
        from foodqc.measure.tissue import find_elements

        shapes = find_elements(read_image(image.file, white_level=self.white_level).rgb, self.settings)
        return SegmentationResult([LabelledGeometry(UNCLASSIFIED_LABEL, shape) for shape in shapes])


@dataclass(frozen=True)
class InferencePipeline:
    """Up to one model of each task. A caller that stores each stage's results runs pipelines of one model each."""

    segmentation_model: SegmentationModel | TissueThreshold | None = None
    classification_model: ClassificationModel | None = None
    regression_model: RegressionModel | None = None
    reclassified_labels: Collection[str] | None = None
    """Only regions with one of these labels take the predicted class. None selects every region."""
    estimated_labels: Sequence[str] = ()
    """The labels of the regions that `regression_model` was trained on. Empty for a model of whole images."""

    @property
    def needs_regions(self) -> bool:
        """Whether `regression_model` predicts for regions that it does not locate itself."""
        model = self.regression_model
        return model is not None and bool(self.estimated_labels) and not model.regressor.locates_regions

    def predict_regions(
        self, image: ModelInput, context: RunContext, regions: SegmentationResult | None = None
    ) -> SegmentationResult:
        """Segment `image`, unless `regions` is given, and classify the regions if there is a classification model.

        The result has the uncertainty of the last stage, and the flags of the segmentation. An unreadable image raises
        `InvalidFileError`.
        """
        context = replace(context, cache={})  # Memory must not grow with the number of images.
        if regions is None:
            if self.segmentation_model is None:
                raise ValueError("`regions` is required, because `segmentation_model` is None.")
            regions = self.segmentation_model.predict(image, context)
        if self.classification_model is None:
            return regions
        classified = self.classification_model.predict(image, regions.outlines, context)
        outlines = [
            predicted if self.reclassified_labels is None or original.label in self.reclassified_labels else original
            for original, predicted in zip(regions.outlines, classified.outlines, strict=True)
        ]
        return replace(regions, outlines=outlines, uncertainty=classified.uncertainty)

    def iterate_regions(
        self, images: Sequence[ModelInput], context: RunContext
    ) -> Iterator[Outcome[SegmentationResult]]:
        """Yield the outcome of `predict_regions` for each of `images`, in order."""
        image_context = context.create_subcontext(0, 0)
        for index, image in enumerate(images):
            context.report_progress(index / len(images), f"Photo {index + 1:,} of {len(images):,}")
            try:
                yield Outcome(image, self.predict_regions(image, image_context))
            except InvalidFileError as error:
                yield Outcome(image, error)

    def estimate_inputs(self, inputs: Sequence[ModelInput], context: RunContext) -> Iterator[Outcome[Estimate]]:
        """Yield one outcome of `regression_model` for each of `inputs`, in order."""
        for start in range(0, len(inputs), _ESTIMATE_BATCH_SIZE):
            fraction_done = start / len(inputs)
            context.report_progress(fraction_done, f"Estimate {start + 1:,} of {len(inputs):,}")
            batch_context = replace(context.create_subcontext(fraction_done, fraction_done), cache={})
            yield from self._estimate_batch(inputs[start : start + _ESTIMATE_BATCH_SIZE], batch_context)

    def estimate_images(self, images: Sequence[ModelInput], context: RunContext) -> Iterator[Outcome[Estimate]]:
        """Yield an outcome for each whole image, located muscle or predicted region with one of `estimated_labels`.

        An image with no such region yields one error.
        """
        model = self._get_regression_model()
        if not self.needs_regions:
            inputs = [model_input for image in images for model_input in model.build_inputs(image)]
            yield from self.estimate_inputs(inputs, context)
            return
        for outcome in self.iterate_regions(images, context):
            image = outcome.model_input
            if isinstance(outcome.result, InvalidFileError):
                yield Outcome(image, outcome.result)
                continue
            outlines = [outline for outline in outcome.result.outlines if outline.label in self.estimated_labels]
            if outlines:
                yield from self.estimate_inputs(model.build_inputs(image, outlines), context)
            else:
                labels = " or ".join(self.estimated_labels)
                yield Outcome(image, InvalidFileError(f"No {labels} was found in {image.file.path}."))

    def _estimate_batch(self, inputs: Sequence[ModelInput], context: RunContext) -> list[Outcome[Estimate]]:
        """Predict `inputs` together. After an error, predict them one by one, so that only the invalid files fail."""
        try:
            estimates = self._get_regression_model().predict(inputs, context)
        except InvalidFileError as error:
            if len(inputs) == 1:
                return [Outcome(inputs[0], error)]
            return [outcome for model_input in inputs for outcome in self._estimate_batch([model_input], context)]
        return [Outcome(model_input, estimate) for model_input, estimate in zip(inputs, estimates, strict=True)]

    def _get_regression_model(self) -> RegressionModel:
        if self.regression_model is None:
            raise ValueError("Estimates need a pipeline with a `regression_model`; got None.")
        return self.regression_model
