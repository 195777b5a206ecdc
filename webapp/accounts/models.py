"""Users, their API tokens, and the audit log of their accounts."""

from django.contrib.auth.models import AbstractUser
from django.db import models


class User(AbstractUser):
    """An account. `is_superuser` marks the installation's first owner, and grants access to no study."""

    is_demo = models.BooleanField(default=False)
    """Created by `foodqc demo`, which prints its password. It can be a member of synthetic studies only."""

    def __str__(self) -> str:
        return self.username


class ApiToken(models.Model):
    """A bearer token. Only the digest of its secret is stored."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Event(models.Model):
    """An entry in the audit log of accounts."""

    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="events")
    """None for a failed sign-in with an unknown username."""
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    description = models.CharField(max_length=300)
    address = models.CharField(max_length=60, blank=True)
    """The client's IP address. Blank for the command line."""

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.description
