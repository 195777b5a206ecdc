"""Queries of the change history and the audit log."""

from django.db.models import QuerySet

from webapp.accounts.models import Event
from webapp.studies.models import Change, Record, Study

AUDITED_ACTIONS = ["access", "downloaded", "promoted", "published", "limit", "deleted", "restored"]


def list_record_changes(record: Record) -> QuerySet[Change]:
    """Return the changes to `record`, newest first."""
    return Change.objects.filter(kind=record._meta.verbose_name, record_id=record.pk).select_related("user")


def list_audited_changes(study: Study) -> QuerySet[Change]:
    """Return the study's changes of access, downloads and decisions, newest first."""
    return study.changes.filter(action__in=AUDITED_ACTIONS)


def list_member_events(study: Study) -> QuerySet[Event]:
    """Return the account events of the study's current members, newest first."""
    return Event.objects.filter(user__in=study.memberships.values("user"))
