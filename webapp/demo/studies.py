"""Creates the demo studies."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from webapp.accounts.models import User
from webapp.demo import bread, fibrosity, floss, ham, sauce, steaks, tissue
from webapp.demo.builder import DemoBuilder
from webapp.studies.models import Role, Study
from webapp.studies.services.studies import create_study


class StudyModule(Protocol):
    """A module that defines one demo study."""

    NAME: str
    DESCRIPTION: str
    TEMPLATE: str
    """The key of the study template, which also identifies the demo study."""

    def populate_study(self, builder: DemoBuilder) -> None:
        """Add the study's data. It must be safe to repeat after an interruption."""


STUDY_MODULES: list[StudyModule] = [steaks, bread, ham, tissue, floss, sauce, fibrosity]
COMPLETION_SUMMARY = "Created the demo"
"""The summary of the history entry that marks a demo study as complete. Existing installations store this text."""


def create_demo_studies(users: dict[str, User], report_message: Callable[[str], None]) -> None:
    """Create the missing demo studies, and complete any that was interrupted. `users` are the accounts by role."""
    for module in STUDY_MODULES:
        study = Study.objects.filter(is_synthetic=True, template=module.TEMPLATE).first()
        if study and study.changes.filter(summary=COMPLETION_SUMMARY).exists():
            continue
        report_message(f"Generating “{module.NAME}”…")
        if study is None:
            study = Study(name=module.NAME, description=module.DESCRIPTION, template=module.TEMPLATE, is_synthetic=True)
            study = create_study(study, users[Role.OWNER])
        for role, user in users.items():
            study.memberships.get_or_create(user=user, role=role)
        with tempfile.TemporaryDirectory() as directory:
            module.populate_study(DemoBuilder(study, users, Path(directory)))
        study.changes.create(action="created", summary=COMPLETION_SUMMARY)
