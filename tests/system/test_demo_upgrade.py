"""Upgrading an installation in which 0.2.0's demo accounts own a real study and share one password."""

import json
import subprocess
import sys

import pytest

from tests.fixtures.generate_backup import SECRET_KEY
from tests.fixtures.predictions import FIXTURE_DIRECTORY
from tests.installation import Installation

DESCRIBE_ACCESS = """
import json
from webapp.accounts import models
from webapp.accounts.tokens import derive_secret
from webapp.studies.models import Study
study = Study.objects.get(slug="lab-steaks")
shared_password = derive_secret("demo")[:12]
print(json.dumps({
    "members": sorted(study.memberships.values_list("user__username", "role")),
    "invitations": study.invitations.count(),
    "demo_members": Study.objects.get(slug="demo-bread-crumb").memberships.filter(user__is_demo=True).count(),
    "shared_password_users": [user.username for user in models.User.objects.all() if user.check_password(shared_password)],
}))"""
CREATE_OLD_TABLES = """
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
targets = [("accounts", "0002_events"), ("studies", "0002_regions_and_quality"), ("panels", "0001_initial")]
apps = MigrationExecutor(connection).migrate(targets).apps
User, Study, Panel, Assessor = map(apps.get_model, ["accounts.User", "studies.Study", "panels.Panel", "panels.Assessor"])
"""


def run_before_upgrade(installation, code):
    """Run `code` on an empty database with 0.2.0's tables of accounts, studies and panels."""
    setup_code = "import django; django.setup()"
    env = installation.env | {"DJANGO_SETTINGS_MODULE": "webapp.settings"}
    subprocess.run([sys.executable, "-c", setup_code + CREATE_OLD_TABLES + code], env=env, check=True)


def test_restored_backup_closes_the_real_study_to_demo_accounts(tmp_path):
    installation = Installation(tmp_path, FOODQC_SECRET_KEY=SECRET_KEY)
    installation.run_command("restore", FIXTURE_DIRECTORY / "0.2.0/backup.zip")
    assert json.loads(installation.run_python(DESCRIBE_ACCESS)) == {
        "members": [["lab-expert", "expert"]],
        "invitations": 0,
        "demo_members": 5,
        "shared_password_users": [],
    }
    installation.run_python(
        "from webapp.accounts import models, services; services.create_first_owner(models.User(username='me'))"
    )
    installation.run_python("from webapp.demo.accounts import create_accounts; create_accounts()")
    access = json.loads(installation.run_python(DESCRIBE_ACCESS))
    assert access["members"] == [["lab-expert", "expert"], ["me", "owner"]]
    assert access["shared_password_users"] == []


def test_upgrade_gives_orphaned_studies_to_the_first_owner_and_replaces_exposed_ballot_links(installation):
    run_before_upgrade(
        installation,
        """
Study.objects.create(slug="demo", generated=True)
names = ["administrator", "colleague", "demo-owner", "demo-assessor"]
users = {name: User.objects.create(username=name, is_superuser=name == "administrator") for name in names}
for slug, members in {"orphaned": {"demo-owner": "owner"}, "shared": {"colleague": "owner", "demo-assessor": "assessor"}}.items():
    study = Study.objects.create(slug=slug)
    for name, role in members.items():
        study.memberships.create(user=users[name], role=role)
    panel = Panel.objects.create(study=study)
    for name in ("colleague", "demo-assessor"):
        assessor = Assessor.objects.create(study=study, name=name, key=name, user=users[name])
        panel.seats.create(assessor=assessor, link_salt="old", link_expires_at="2100-01-01T00:00Z")""",
    )
    code = """
from webapp.panels.models import PanelAssignment
from webapp.studies.models import Membership
print(sorted(Membership.objects.values_list("study__slug", "user__username", "role")))
print(list(PanelAssignment.objects.filter(link_salt="old").values_list("panel__study__slug", "assessor__name")))"""
    assert installation.run_python(code).splitlines() == [
        "[('orphaned', 'administrator', 'owner'), ('shared', 'colleague', 'owner')]",
        "[('shared', 'colleague')]",
    ]


@pytest.mark.once
def test_upgrade_leaves_a_real_account_with_a_demo_name_unchanged(installation):
    run_before_upgrade(
        installation,
        """
user = User.objects.create(username="demo-expert", password="hash")
Study.objects.create(slug="real").memberships.create(user=user, role="owner")""",
    )
    code = "from webapp.accounts.models import User; print(list(User.objects.values_list('password', 'memberships__role')))"
    assert installation.run_python(code) == "[('hash', 'owner')]"
