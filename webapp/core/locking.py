"""Row locks."""

from django.db import transaction
from django.db.models import Model, QuerySet


def lock_rows[M: Model](queryset: QuerySet[M]) -> bool:
    """Lock the rows of `queryset` until the enclosing transaction ends, and return whether any row matched.

    PostgreSQL takes `FOR NO KEY UPDATE`, which still lets other transactions insert rows that refer to the locked
    ones. SQLite ignores the clause: its transactions begin in `IMMEDIATE` mode, and so already hold the write lock.

    Raises `TransactionManagementError` outside a transaction, on both databases.
    """
    if transaction.get_autocommit(queryset.db):
        raise transaction.TransactionManagementError(f"Locking {queryset.model.__name__} rows requires a transaction.")
    locked_rows = queryset.select_for_update(no_key=True, of=["self"]).order_by("pk")
    return bool(list(locked_rows.values_list("pk", flat=True)))
