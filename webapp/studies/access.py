"""Permissions within a study. Pages and the API both load a study through `get_authorized_study`."""

from collections.abc import Callable
from enum import Enum
from functools import wraps

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseNotAllowed
from django.http.response import HttpResponseBase

from webapp.accounts.authentication import get_authenticated_user
from webapp.accounts.models import User
from webapp.studies.models import Membership, Role, Study

type View = Callable[..., HttpResponseBase]


class Permission(Enum):
    """Each value completes the sentence "Your role does not let you ..."."""

    MEMBER = "be in this study"
    VIEW = "see this study's data"
    EDIT = "change this study's data"
    ANNOTATE = "outline, score and review"
    PANEL = "run sensory panels"
    RANK = "define and publish rankings"
    TRAIN = "train models"
    MANAGE = "manage this study"


ROLES_BY_PERMISSION = {
    Permission.MEMBER: set(Role),
    Permission.VIEW: {Role.OWNER, Role.EXPERT, Role.LEADER, Role.MANAGER},
    Permission.EDIT: {Role.OWNER, Role.EXPERT, Role.LEADER},
    Permission.ANNOTATE: {Role.OWNER, Role.EXPERT},
    Permission.PANEL: {Role.OWNER, Role.LEADER},
    Permission.RANK: {Role.OWNER, Role.LEADER, Role.MANAGER},
    Permission.TRAIN: {Role.OWNER, Role.EXPERT},
    Permission.MANAGE: {Role.OWNER},
}


def list_user_studies(user: User, permission: Permission = Permission.MEMBER) -> QuerySet[Study]:
    """Return the studies in which `user` has `permission`."""
    memberships = user.memberships.filter(role__in=ROLES_BY_PERMISSION[permission])
    return Study.objects.filter(pk__in=memberships.values("study"))


def list_members_with_permission(study: Study, permission: Permission) -> QuerySet[User]:
    """Return the members of `study` who have `permission`, ordered by username."""
    memberships = study.memberships.filter(role__in=ROLES_BY_PERMISSION[permission])
    return User.objects.filter(pk__in=memberships.values("user")).order_by("username")


def can_create_studies(user: User) -> bool:
    """Return whether `user` is the first owner or owns a real study.

    Owning a synthetic study is not enough, since any demo owner can invite a new account to that role.
    """
    return user.is_superuser or user.memberships.filter(role=Role.OWNER, study__is_synthetic=False).exists()


def require_study_creator(user: User) -> None:
    """Raise `PermissionDenied` unless `user` may create a study."""
    if user.is_demo:
        raise PermissionDenied("A demo account cannot create a study. Sign in with your own account.")
    if not can_create_studies(user):
        raise PermissionDenied("Only someone who owns a real study can create another.")


def get_authorized_study(user: User, slug: str, permission: Permission, *, read_only: bool = False) -> Study:
    """Return the study `slug` with `roles` set to those of `user`, who must have `permission`.

    A non-member gets `Http404`, which does not reveal that the study exists. `read_only` enables `request_cache`.
    """
    memberships = list(Membership.objects.filter(user=user, study__slug=slug).select_related("study"))
    if not memberships:
        raise Http404("There is no such study.")
    study = memberships[0].study
    study.roles = frozenset(membership.role for membership in memberships)
    study.request_cache = {} if read_only else None
    require_permission(study, permission)
    return study


def has_permission(study: Study, permission: Permission) -> bool:
    """Return whether one of `study.roles` grants `permission`."""
    return bool(study.roles & ROLES_BY_PERMISSION[permission])


def require_permission(study: Study, permission: Permission) -> None:
    """Raise `PermissionDenied` unless one of `study.roles` grants `permission`."""
    if not has_permission(study, permission):
        raise PermissionDenied(f"Your role does not let you {permission.value}. An owner of the study can change that.")


def authorize_request(request: HttpRequest, slug: str, permission: Permission, tab: str = "") -> Study:
    """Return the authorized study, and set `request.study` and `request.tab` for templates, filters and serializers."""
    user = get_authenticated_user(request)
    study = get_authorized_study(user, slug, permission, read_only=request.method == "GET")
    vars(request).update(study=study, tab=tab)
    return study


def study_view(
    permission: Permission, *, tab: str = "", post_only: bool = False, write_permission: Permission | None = None
) -> Callable[[View], View]:
    """Decorate a view so that it receives the authorized `Study` in place of the URL's slug.

    `permission` is required for every method, and `write_permission` also for methods other than GET and HEAD.
    `tab` names the navigation tab to highlight.
    """

    def decorate_view(view: View) -> View:
        @wraps(view)
        def call_view(request: HttpRequest, study: str, **kwargs: object) -> HttpResponseBase:
            authorized_study = authorize_request(request, study, permission, tab)
            if post_only and request.method != "POST":
                return HttpResponseNotAllowed(["POST"])
            if write_permission and request.method not in ("GET", "HEAD"):
                require_permission(authorized_study, write_permission)
            return view(request, authorized_study, **kwargs)

        return call_view

    return decorate_view


def get_study_context(request: HttpRequest) -> dict[str, object]:
    """Provide `study`, `tab` and `can` (each permission by its lower-case name) to the templates of a study's pages."""
    study = getattr(request, "study", None)
    if study is None:
        return {}
    permissions = {permission.name.lower(): has_permission(study, permission) for permission in Permission}
    return {"study": study, "tab": getattr(request, "tab", ""), "can": permissions}
