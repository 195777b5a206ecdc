"""The demo's accounts: one for each role, each with its own password."""

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.accounts.tokens import derive_secret
from webapp.studies.models import Role


def derive_password(username: str) -> str:
    """Return the demo password of `username`, which depends on the installation's secret key."""
    return derive_secret(f"password of {username}")[:12]


def create_accounts() -> dict[str, User]:
    """Return the demo accounts by role, creating the missing ones. An active account without a password gets one."""
    usernames = {role: f"demo-{role}" for role in Role.values}
    real_user = User.objects.filter(username__in=usernames.values(), is_demo=False).first()
    if real_user:
        raise FoodQCError(
            f"The account “{real_user}” exists and is not a demo account. Run the demo with another FOODQC_HOME."
        )
    users = {}
    for role, username in usernames.items():
        user = User.objects.filter(username=username).first() or User(username=username, is_demo=True)
        if user.pk is None or (user.is_active and not user.has_usable_password()):
            user.set_password(derive_password(username))
            user.save()
        users[role] = user
    return users


def describe_password(user: User) -> str:
    """Return the demo account's password, or the reason why the derived one does not work."""
    if not user.is_active:
        return "(closed)"
    password = derive_password(user.username)
    return password if user.check_password(password) else f"(changed; to set it: foodqc password {user.username})"
