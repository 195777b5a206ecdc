"""Queries about accounts."""

from webapp.accounts.models import User


def needs_first_owner() -> bool:
    """Return whether the installation's first owner has yet to be created."""
    return not User.objects.filter(is_superuser=True).exists()
