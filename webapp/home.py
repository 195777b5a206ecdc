"""The home directory, which holds an installation's data, secret key and lock files."""

import fcntl
import os
import secrets
from pathlib import Path

import platformdirs
from filelock import FileLock

SECRET_KEY_FILENAME = "secret-key"
SERVER_LOCK_FILENAME = ".served.lock"


def get_home_directory() -> Path:
    """Return `FOODQC_HOME`, or else the platform's data directory. A missing directory is created with mode 700."""
    home = Path(os.environ.get("FOODQC_HOME") or platformdirs.user_data_dir("foodqc")).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def get_secret_key(home: Path) -> str:
    """Return the secret key in `home`. A missing key is generated once, even if several processes start together."""
    path = home / SECRET_KEY_FILENAME
    with FileLock(home / ".secret.lock"):
        if not path.exists() or not path.stat().st_size:
            set_secret_key(home, secrets.token_urlsafe(50))
        return path.read_text().strip()


def set_secret_key(home: Path, key: str) -> None:
    """Store `key` in `home`. A new key file has mode 600."""
    path = home / SECRET_KEY_FILENAME
    path.touch(mode=0o600)
    path.write_text(key)


def mark_served(home: Path) -> None:
    """Hold a shared lock on `home` until this process ends. The lock survives `exec`."""
    descriptor = os.open(home / SERVER_LOCK_FILENAME, os.O_CREAT | os.O_RDONLY, 0o600)
    os.set_inheritable(descriptor, True)
    fcntl.flock(descriptor, fcntl.LOCK_SH)


def is_served(home: Path) -> bool:
    """Return whether any process holds the lock that `mark_served` takes on `home`."""
    with (home / SERVER_LOCK_FILENAME).open("a") as lock_file:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
