"""Finding the latest finished job of each diagnostic."""

from webapp.jobs.models import Job, JobStatus
from webapp.registry.job_kinds import COMPARE_FEATURES, COMPARE_VERSIONS, HEAT_MAP, PROBE
from webapp.registry.models import Estimate, ModelVersion
from webapp.studies.models import Study


def get_heat_map_job(study: Study, estimate: Estimate) -> Job | None:
    return study.jobs.filter(kind=HEAT_MAP.name, status=JobStatus.DONE, params__estimate=estimate.pk).first()


def get_probe_job(study: Study, version: ModelVersion) -> Job | None:
    return study.jobs.filter(kind=PROBE.name, status=JobStatus.DONE, params__version=version.pk).first()


def get_feature_comparison_job(study: Study) -> Job | None:
    return study.jobs.filter(kind=COMPARE_FEATURES.name, status=JobStatus.DONE).first()


def get_version_comparison_job(study: Study, first: ModelVersion, second: ModelVersion) -> Job | None:
    return study.jobs.filter(
        kind=COMPARE_VERSIONS.name, status=JobStatus.DONE, params__first=first.pk, params__second=second.pk
    ).first()
