"""Mark the demo's accounts, end their shared password, and remove them from real studies."""

import secrets
from typing import Any

from django.contrib.auth.hashers import make_password
from django.db import migrations

DEMO_USERNAMES = ["demo-owner", "demo-expert", "demo-leader", "demo-assessor", "demo-manager"]


def mark_demo_accounts(apps: Any) -> None:
    """Where the demo has never run, accounts with these names are people's own."""
    candidates = apps.get_model("accounts", "User").objects.filter(username__in=DEMO_USERNAMES, is_superuser=False)
    hashes = list(candidates.values_list("password", flat=True))
    # The demo stored one salted hash for all of its accounts, before it created any study.
    if apps.get_model("studies", "Study").objects.filter(generated=True).exists() or len(set(hashes)) < len(hashes):
        for user in candidates:
            user.is_demo = True
            user.password = make_password(None)  # This ends its sessions. `foodqc demo` sets a new password.
            user.save()


def isolate_demo_accounts(apps: Any, schema_editor: Any) -> None:
    mark_demo_accounts(apps)
    first_owner = apps.get_model("accounts", "User").objects.filter(is_superuser=True).first()
    studies = apps.get_model("studies", "Study").objects.filter(generated=False, memberships__user__is_demo=True)
    for study in list(studies.distinct()):
        demo_memberships = study.memberships.filter(user__is_demo=True)
        summary = "Removed the demo accounts from the study"
        # Links that a demo account has seen would still admit whoever holds them.
        if demo_memberships.filter(role="owner").exists() and study.invitations.all().delete()[0]:
            summary += ", and revoked its invitation links"
        seats = apps.get_model("panels", "Seat").objects.filter(panel__study=study, link_expires_at__isnull=False)
        if not demo_memberships.filter(role__in=["owner", "leader"]).exists():
            seats = seats.filter(assessor__user__is_demo=True)
        if seats.update(link_salt=secrets.token_hex(16)):
            summary += ", and replaced the ballot links that they could see"
        demo_memberships.delete()
        if not study.memberships.filter(role="owner").exists():
            if first_owner:
                study.memberships.create(user=first_owner, role="owner")
            else:
                study.made_for_first_owner = True
                study.save()
        study.changes.create(action="access", summary=summary)


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_demo_accounts"),
        ("panels", "0001_initial"),
        ("studies", "0002_regions_and_quality"),
    ]

    operations = [migrations.RunPython(isolate_demo_accounts)]
