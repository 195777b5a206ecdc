"""Extension points of the studies app. Each callback runs in the caller's transaction."""

from webapp.accounts.models import User
from webapp.core.extensions import Hook
from webapp.studies.models import Change, Study
from webapp.studies.presets import StudyTemplate

study_created: Hook[[Study, StudyTemplate], None] = Hook()
"""Called with a new study and its template, so that an app can create its part of the template."""

images_changed: Hook[[Study, User | None], object] = Hook()
"""Called after images were rescaled or records restored, so that an app can recompute what depends on them."""

deletion_validators: Hook[[Study, Change, User], None] = Hook()
"""Called when a user makes or undoes a deletion, while the affected records have `deletion` set to the change.

A callback raises `PermissionDenied` to roll the operation back.
"""

data_version_providers: Hook[[Study], object] = Hook()
"""Each returns a value that differs after the app has written study data without logging a change.

`cache_per_study` compares these values for equality.
"""
