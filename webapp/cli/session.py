"""What commands share: setting up Django, looking up studies and users, running jobs and reporting errors."""

import os
import shutil
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from foodqc.errors import FoodQCError
from webapp.cli.progress import ProgressBar

if TYPE_CHECKING:
    from foodqc.schema import Schema
    from webapp.accounts.models import User
    from webapp.jobs.kinds import JobKind
    from webapp.jobs.models import Job
    from webapp.studies.models import Study

MAX_STUDY_NAME_LENGTH = 200


def setup_django(*, is_serving: bool = False) -> None:
    """Set up Django for `FOODQC_HOME`, and create or migrate the database if necessary.

    With `is_serving`, new jobs are published to the broker and the installation is marked as in use.
    """
    import django
    from django.conf import settings

    from webapp import home

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    django.setup()
    settings.PUBLISH_JOBS = is_serving
    if is_serving:
        home.mark_served(settings.HOME)
    _migrate_database(settings.HOME / ".migrate.lock")


def _migrate_database(lock_path: Path) -> None:
    from django.db import OperationalError, connection
    from django.db.migrations.executor import MigrationExecutor
    from filelock import FileLock

    try:
        with FileLock(lock_path):
            executor = MigrationExecutor(connection)
            targets = executor.loader.graph.leaf_nodes()
            plan = executor.migration_plan(targets)
            if plan:
                executor.migrate(targets, plan)
    except OperationalError as error:
        raise FoodQCError(f"The database cannot be opened: {str(error).splitlines()[0]}") from None


def get_user(username: str) -> User:
    """Return the account named `username`, or raise `FoodQCError`."""
    from webapp.accounts.models import User

    user = User.objects.filter(username=username).first()
    if user is None:
        raise FoodQCError(f"There is no account named “{username}”.")
    return user


def get_study(name: str, *, create: bool = False, owner: str | None = None) -> Study:
    """Return the study whose slug is `name`, or else the one with that name, ignoring case.

    With `create`, a missing study is created for the account named `owner`, by default the installation's first owner.
    """
    from webapp.studies.models import Study

    matches = list(Study.objects.filter(slug=name) or Study.objects.filter(name__iexact=name))
    if len(matches) > 1:
        matching_slugs = ", ".join(study.slug for study in matches)
        raise FoodQCError(f"Several studies are named “{name}”. Use one of: {matching_slugs}.")
    if matches:
        return matches[0]
    if create:
        return _create_study(name.strip(), owner)
    existing_slugs = ", ".join(Study.objects.values_list("slug", flat=True)) or "none yet"
    raise FoodQCError(f"There is no study “{name}”. Studies here: {existing_slugs}.")


def _create_study(name: str, owner_username: str | None) -> Study:
    from webapp.accounts.models import User
    from webapp.studies.models import Study
    from webapp.studies.services.studies import create_study

    if not 0 < len(name) <= MAX_STUDY_NAME_LENGTH:
        raise FoodQCError(f"A study's name must have 1 to {MAX_STUDY_NAME_LENGTH} characters; got {len(name)}.")
    owner = get_user(owner_username) if owner_username else User.objects.filter(is_superuser=True).first()
    study = create_study(Study(name=name, made_for_first_owner=owner is None), owner)
    if owner is None:
        message = f"To open “{study}” in a browser, create your account with the link that `foodqc serve` prints."
        click.echo(message, err=True)
    return study


def run_job_with_progress[P: Schema, R: Schema](
    study: Study, user: User | None, kind: JobKind[P, R], title: str, params: P
) -> Job:
    """Run a job in this process, with progress on stderr, and return it. This is the command line's `JobStarter`."""
    from webapp.jobs.runner import run_job_synchronously

    with ProgressBar() as report_progress:
        return run_job_synchronously(study, user, kind, title, params, report_progress)


def save_download(job: Job, output_path: Path, *, unpack: bool = False) -> None:
    """Move the file that `job` produced from storage to `output_path`, and print the job's summary.

    With `unpack`, the file is a ZIP archive and is extracted into the directory `output_path`.
    """
    from django.core.files.storage import default_storage

    from webapp.jobs.downloads import get_download_storage_name

    storage_name = get_download_storage_name(job)
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(storage_name) as stream:
        if unpack:
            zipfile.ZipFile(stream).extractall(output_path)
        else:
            with output_path.open("wb") as output_file:
                shutil.copyfileobj(stream, output_file)
    default_storage.delete(storage_name)
    click.echo(job.common_result.summary)


def exit_on_errors(errors: Sequence[str]) -> None:
    """If there are any `errors`, print them to stderr and exit with status 1."""
    for error in errors:
        click.echo(f"Error: {error}", err=True)
    if errors:
        sys.exit(1)
