"""Authentication of API requests by bearer token."""

from drf_spectacular.authentication import TokenScheme
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from webapp.accounts.models import ApiToken, User
from webapp.accounts.tokens import compute_digest


class BearerTokenAuthentication(TokenAuthentication):
    """Authenticates the header `Authorization: Bearer SECRET`."""

    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        active_tokens = ApiToken.objects.select_related("user").filter(user__is_active=True)
        token = active_tokens.filter(digest=compute_digest(key)).first()
        if token is None:
            raise AuthenticationFailed("This token is wrong or was revoked.")
        return token.user, token


class BearerTokenScheme(TokenScheme):
    """Describes `BearerTokenAuthentication` in the API schema."""

    target_class = "webapp.accounts.api_authentication.BearerTokenAuthentication"
    priority = 1
