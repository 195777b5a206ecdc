"""The registry of job kinds. Each app declares its kinds in `job_kinds.py` and registers them in `ready()`."""

from dataclasses import dataclass
from typing import Literal, get_args

from django.core.exceptions import ImproperlyConfigured

from foodqc.schema import Schema
from webapp.jobs.models import Job
from webapp.studies.access import Permission

QueueName = Literal["ingest", "train", "infer", "assist"]
QUEUE_NAMES: tuple[QueueName, ...] = get_args(QueueName)


@dataclass(frozen=True, kw_only=True)
class JobKind[P: Schema, R: Schema]:
    """A kind of job, with the schemas of its parameters `P` and its result `R`."""

    name: str
    """The value stored in `Job.kind`."""
    handler: str
    """The dotted path of a function `(JobContext, P) -> R`, which must be safe to repeat after an interruption.

    It is a path so that web processes never import the handler's libraries.
    """
    params_type: type[P]
    result_type: type[R]
    queue: QueueName = "infer"
    permission: Permission = Permission.EDIT
    """Required to cancel or retry the job."""
    is_hidden: bool = False
    """Whether a study's active jobs exclude this kind by default, because no user starts it explicitly."""
    is_listed: bool = True
    """Whether the Jobs page lists this kind."""
    invalidates_cache: bool = False
    """Whether the handler writes study data with no history entry, so that cached summaries expire while it runs."""

    def parse_params(self, job: Job) -> P:
        """Return the validated parameters of `job`."""
        return self.params_type.model_validate(job.params)

    def parse_result(self, job: Job) -> R:
        """Return the validated result of `job`, whose status must be `done`."""
        return self.result_type.model_validate(job.result)


_kinds_by_name: dict[str, JobKind] = {}


def register_job_kinds(*kinds: JobKind) -> None:
    """Make `kinds` available to the runner. Registering an equal kind again has no effect."""
    for kind in kinds:
        if _kinds_by_name.setdefault(kind.name, kind) != kind:
            raise ImproperlyConfigured(f"A different job kind is already registered with name={kind.name!r}.")


def get_job_kind(name: str) -> JobKind:
    """Return the registered kind called `name`."""
    return _kinds_by_name[name]


def list_job_kinds() -> list[JobKind]:
    """Return every registered kind."""
    return list(_kinds_by_name.values())
