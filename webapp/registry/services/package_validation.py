"""Validating an uploaded `.foodqc` package, which is untrusted input. Only validated manifest keys are stored."""

import hashlib
from dataclasses import dataclass

from rest_framework import serializers

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.imaging.renditions import encode_jpeg
from foodqc.io.files import File
from foodqc.learn.data import ModelInput
from foodqc.learn.evaluation.schemas import EvaluationGrade
from foodqc.learn.export.package import Package
from foodqc.learn.registry import create_method
from foodqc.learn.tasks.regression.model import RegressionModel
from foodqc.learn.tasks.segmentation.model import SegmentationModel
from foodqc.regions.shapes import LabelledGeometry, create_rectangle
from foodqc.synthetic.ham import generate_ham_slice
from webapp.core.api import FiniteFloatField, validate_data
from webapp.registry.models import ModelVersion
from webapp.registry.snapshots import ImportedRow
from webapp.studies.models import Attribute


def _build_labels_field(*, allow_empty: bool) -> serializers.ListField:
    label_name = serializers.CharField(max_length=limits.NAME_LENGTH)
    return serializers.ListField(child=label_name, allow_empty=allow_empty, max_length=limits.MASK_CLASSES)


class MetricsSerializer(serializers.Serializer):
    mae = FiniteFloatField(required=False, allow_null=True)
    iou = FiniteFloatField(required=False, allow_null=True)
    recall = FiniteFloatField(required=False, allow_null=True)
    accuracy = FiniteFloatField(required=False, allow_null=True)
    f1 = FiniteFloatField(required=False, allow_null=True)


class EvaluationSerializer(serializers.Serializer):
    verdict = serializers.CharField(max_length=100)
    grade = serializers.ChoiceField([grade.value for grade in EvaluationGrade], required=False)
    images = serializers.IntegerField()
    samples = serializers.IntegerField()
    metrics = MetricsSerializer()
    baseline = MetricsSerializer()
    notes = serializers.ListField(child=serializers.CharField(max_length=1000), max_length=20)


class ProvenanceSerializer(serializers.Serializer):
    libraries = serializers.DictField(child=serializers.CharField(max_length=100))
    pretrained = serializers.DictField(child=serializers.CharField(max_length=100))
    generated = serializers.BooleanField()


class ManifestSerializer(serializers.Serializer):
    target = serializers.CharField(max_length=limits.NAME_LENGTH)
    kind = serializers.ChoiceField(Attribute.Kind.values)
    unit = serializers.CharField(max_length=30, allow_blank=True)
    labels = _build_labels_field(allow_empty=True)
    seed = serializers.IntegerField(min_value=0, max_value=2**31 - 1)
    trained_on = serializers.ListField(child=serializers.CharField(max_length=64))
    evaluation = EvaluationSerializer()
    provenance = ProvenanceSerializer()


@dataclass(frozen=True)
class ValidatedPackage:
    """An unsaved version, and the name, kind and unit of the attribute that it estimates if it is a regression."""

    version: ModelVersion
    target: str
    attribute_kind: str
    unit: str


def _run_trial_prediction(package: Package) -> None:
    """Run the model once on generated input, so that one that cannot predict is never stored."""
    image = File.from_bytes("trial.jpg", encode_jpeg(generate_ham_slice(0, height=300).rgb))
    model = package.model
    if not isinstance(model, RegressionModel):
        package.predict(image, outlines=[LabelledGeometry("", create_rectangle(50, 100, 150, 200))])
    elif input_names := model.regressor.input_attributes:
        model.predict([ModelInput.from_readings([1.0] * len(input_names))])
    else:
        model.predict(model.build_inputs(ModelInput(image))[:1])


def _build_validated_package(package: Package) -> ValidatedPackage:
    manifest = validate_data(ManifestSerializer, package.about)
    model = package.model
    settings = model.method.get_settings()
    create_method(model.task, model.method.name, settings)  # Validates the settings.
    _run_trial_prediction(package)

    # The range, the interval and the predicted labels come from the model, whatever the manifest says.
    evaluation = dict(manifest["evaluation"])
    if isinstance(model, RegressionModel):
        labels = manifest["labels"]
        evaluation["range"] = [FiniteFloatField().run_validation(bound) for bound in model.target_range]
        evaluation["interval_half_width"] = FiniteFloatField().run_validation(model.interval_half_width)
    else:
        model_labels = model.segmenter.labels_ if isinstance(model, SegmentationModel) else model.classifier.classes_
        labels = _build_labels_field(allow_empty=False).run_validation(model_labels)

    version = ModelVersion(
        method=model.method.name,
        settings=settings,
        labels=labels,
        seed=manifest["seed"],
        sha256=hashlib.sha256(package.weights).hexdigest(),
        evaluation=evaluation,
        snapshot=[ImportedRow(sha256=sha256, fold=0).to_json_object() for sha256 in manifest["trained_on"]],
        provenance=manifest["provenance"],
        is_imported=True,
    )
    return ValidatedPackage(version, manifest["target"], manifest["kind"], manifest["unit"])


def validate_package(package: Package, path: str) -> ValidatedPackage:
    """Validate the manifest of `package` and run its model once. `path` names the file in the error message."""
    try:
        return _build_validated_package(package)
    except FoodQCError:
        raise
    except Exception as error:  # A damaged network or manifest can make a library raise any exception.
        raise FoodQCError(f"{path} does not hold a model that works ({type(error).__name__}).") from None
