"""Random secrets, their digests, and secrets derived from the installation's secret key."""

import hashlib
import secrets

from django.utils.crypto import salted_hmac


def generate_secret() -> str:
    """Return a random URL-safe secret. Show it once, and store only its `compute_digest`."""
    return secrets.token_urlsafe(32)


def compute_digest(secret: str) -> str:
    """Return the SHA-256 of `secret` in hexadecimal."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def derive_secret(purpose: str) -> str:
    """Return 20 hexadecimal digits that depend only on `purpose` and the secret key, and so survive a restart."""
    return salted_hmac("foodqc", purpose, algorithm="sha256").hexdigest()[:20]


def get_setup_code() -> str:
    """Return the code that authorizes creating the installation's first owner."""
    return derive_secret("first owner")
