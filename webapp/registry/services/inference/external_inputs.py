"""Running a version on image files or readings that are not stored in a study."""

from collections.abc import Sequence

from foodqc.errors import FoodQCError
from foodqc.learn.contracts import Task
from foodqc.learn.data import ModelInput
from foodqc.learn.inference import InferencePipeline, TissueThreshold
from foodqc.learn.tasks.classification.model import ClassificationModel
from foodqc.learn.tasks.regression.model import Estimate, RegressionModel
from foodqc.learn.tasks.segmentation.model import SegmentationModel
from foodqc.regions.labels import UNCLASSIFIED_LABEL
from webapp.registry.models import ModelVersion, parse_tissue_settings
from webapp.registry.selectors.versions import get_active_version
from webapp.registry.services.model_files import load_model, load_typed_model
from webapp.studies.models import Study


def _load_active_segmenter(study: Study) -> SegmentationModel | None:
    version = get_active_version(study, Task.SEGMENTATION)
    return load_typed_model(version, SegmentationModel) if version else None


def build_file_pipeline(version: ModelVersion) -> InferencePipeline:
    """Return the pipeline that runs `version` on image files.

    If the version takes regions, the study's active segmentation version supplies them. Without one, a classifier
    uses the tissue threshold.
    """
    study = version.model.study
    model = load_model(version)
    if isinstance(model, SegmentationModel):
        return InferencePipeline(segmentation_model=model)
    if isinstance(model, ClassificationModel):
        threshold = TissueThreshold(model.white_level, parse_tissue_settings(study.tissue_settings))
        return InferencePipeline(
            segmentation_model=_load_active_segmenter(study) or threshold,
            classification_model=model,
            reclassified_labels=[UNCLASSIFIED_LABEL, *version.labels],
        )

    if model.regressor.input_attributes:
        raise FoodQCError(f"{version} works on readings, not photos. Type them on its page, or send them to the API.")
    pipeline = InferencePipeline(regression_model=model, estimated_labels=version.labels)
    if not pipeline.needs_regions:
        return pipeline
    segmenter = _load_active_segmenter(study)
    if segmenter is None:
        raise FoodQCError(
            f"{version} scores outlined regions. Train a model of regions too, or import the photos with their outlines."
        )
    return InferencePipeline(segmentation_model=segmenter, regression_model=model, estimated_labels=version.labels)


def estimate_readings(version: ModelVersion, readings: Sequence[float]) -> Estimate:
    """Return the estimate of `version` for `readings`, which are in the order of `version.input_names`."""
    input_names = version.input_names
    if not input_names:
        raise FoodQCError(f"{version} needs a photo, and takes no readings.")
    if len(readings) != len(input_names):
        raise FoodQCError(
            f"{version} needs {', '.join(input_names)}: {len(input_names)} readings; got {len(readings)}."
        )
    return load_typed_model(version, RegressionModel).predict([ModelInput.from_readings(readings)])[0]
