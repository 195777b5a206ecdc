"""Extension points of the accounts app."""

from webapp.accounts.models import User
from webapp.core.extensions import Hook

first_owner_created: Hook[[User], None] = Hook()
"""Called with the installation's first owner, in the transaction that saves the account."""
