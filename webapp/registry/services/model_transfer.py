"""Exporting a version as a `.foodqc` package or an ONNX network, and importing a package."""

import hashlib

from django.db import transaction
from django.utils.text import slugify

from foodqc.errors import FoodQCError
from foodqc.io.files import File
from foodqc.learn.contracts import Task
from foodqc.learn.export.package import build_package, read_package
from foodqc.learn.export.serialization import deserialize_model
from foodqc.learn.provenance import Provenance
from foodqc.learn.tasks.regression.model import RegressionModel
from foodqc.schema import JsonObject
from webapp.accounts.models import User
from webapp.core import storage
from webapp.jobs.models import Job
from webapp.jobs.runner import JobContext
from webapp.jobs.services import JobStarter, enqueue_job
from webapp.registry.job_kinds import EXPORT_ONNX, IMPORT_MODEL, ImportModelParams, VersionParams
from webapp.registry.model_card import render_card_markdown
from webapp.registry.models import ModelVersion
from webapp.registry.services.model_files import read_model_file
from webapp.registry.services.package_validation import validate_package
from webapp.registry.services.versions import add_version
from webapp.registry.snapshots import ImportedRow, parse_snapshot
from webapp.studies.models import Attribute, Study
from webapp.studies.services.history import log_change
from webapp.studies.services.resolver import RecordResolver


def get_export_filename(version: ModelVersion, suffix: str) -> str:
    return f"{slugify(str(version), allow_unicode=True)}{suffix}"


def _reject_stored_training_data(version: ModelVersion, weights: bytes) -> None:
    model = deserialize_model(weights)
    if isinstance(model, RegressionModel) and model.stores_training_data:
        advice = " without its neighbour correction (neighbours=false)" if version.method == "texture-cubist" else ""
        raise FoodQCError(
            f"{version} cannot be exported, because its file holds the values of every training sample. "
            f"Train {version.method} again{advice}, and export the new version."
        )


def _build_manifest(version: ModelVersion) -> JsonObject:
    attribute = version.model.attribute
    training_hashes = {row.sha256 for row in parse_snapshot(version, ImportedRow) if not row.is_test}
    provenance = Provenance(
        libraries=version.parsed_provenance.libraries,
        pretrained=version.parsed_provenance.pretrained,
        is_synthetic=version.model.study.is_synthetic,
    )
    return {
        "method": version.method,
        "settings": version.settings,
        "labels": version.labels,
        "seed": version.seed,
        "evaluation": version.evaluation,
        "target": str(version.model),
        "version": version.number,
        "kind": attribute.kind if attribute else Attribute.Kind.SCORE.value,
        "unit": version.model.unit,
        "trained_on": [*sorted(training_hashes)],
        "provenance": provenance.to_json_object(),
    }


def export_version(version: ModelVersion, user: User | None) -> bytes:
    """Return `version` as a `.foodqc` package, and log the download.

    The package holds no name, image, path or score. It lists the hashes of the training images, so that another
    installation can recognise them.
    """
    weights = read_model_file(version)
    _reject_stored_training_data(version, weights)
    content = build_package(weights, _build_manifest(version), render_card_markdown(version))
    log_change(version.model.study, user, "downloaded", f"Exported {version}")
    return content


def start_onnx_export(version: ModelVersion, user: User | None, start_job: JobStarter = enqueue_job) -> Job:
    """Start a job that offers the network of `version` as an ONNX download."""
    params = VersionParams(version_id=version.pk)
    return start_job(version.model.study, user, EXPORT_ONNX, f"Export {version} as ONNX", params)


def start_model_import(study: Study, user: User | None, file: File, start_job: JobStarter = enqueue_job) -> Job:
    """Stage the `.foodqc` package `file` in storage, and start the job that imports it."""
    content = file.read()
    storage_path = f"staging/models/{study.pk}-{hashlib.sha256(content).hexdigest()}"
    storage.write_file(storage_path, content)
    params = ImportModelParams(storage_path=storage_path, path=file.path[-200:], size=file.size)
    return start_job(study, user, IMPORT_MODEL, f"Import the model {params.path}", params)


def import_version(context: JobContext, params: ImportModelParams) -> ModelVersion:
    """Validate the staged package and add it as a version. A regression model's attribute is created if needed."""
    package = read_package(storage.get_stored_file(params.storage_path, params.path, params.size))
    validated = validate_package(package, params.path)
    version = validated.version
    task = package.model.task
    storage.write_file(version.storage_path, package.weights)
    with transaction.atomic():
        resolver = RecordResolver(context.study, context.user)
        attribute = None
        if task == Task.REGRESSION:
            attribute = resolver.resolve_attribute(validated.target, validated.attribute_kind)
            resolver.edit_record(attribute, unit=attribute.unit or validated.unit)
        resolver.save()
        add_version(context, version, task, attribute)
        log_change(context.study, context.user, "imported", f"Imported {version} from {params.path}")
    return version
