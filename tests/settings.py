import os
import tempfile

# Never the developer's own data, and never a server that the test runner did not start.
os.environ["FOODQC_HOME"] = tempfile.mkdtemp(prefix="foodqc-tests-")
for name in ("FOODQC_S3_BUCKET", "FOODQC_URL"):
    os.environ.pop(name, None)
for name in ("DATABASE_URL", "REDIS_URL"):
    os.environ[name] = os.environ.get(f"FOODQC_TEST_{name}", "")

from webapp.settings import *  # noqa: E402, F403
from webapp.settings import DATABASES, HOME  # noqa: E402

if not os.environ["DATABASE_URL"]:
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}  # A file, so that threads share it.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
PUBLISH_JOBS = False
