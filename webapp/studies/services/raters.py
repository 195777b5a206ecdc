"""The link between members and raters."""

from foodqc.formats.cells import make_name_key
from webapp.accounts.models import User
from webapp.studies.models import Rater, Study


def get_or_create_rater(study: Study, user: User) -> Rater:
    """Return the rater of `user`. An imported rater with the same name and no account is linked to `user`."""
    if linked_rater := study.raters.filter(user=user).first():
        return linked_rater
    key = make_name_key(user.username)
    rater, _ = study.raters.get_or_create(key=key, defaults={"name": user.username, "user": user})
    if rater.user not in (None, user):  # `a_b` and `A_B` have one key, but can be two accounts.
        return study.raters.create(key=f"{key} #{user.pk}", name=user.username, user=user)
    rater.user = user
    rater.save()
    return rater
