"""Django settings for every deployment. `docs/administration.md` lists the environment variables."""

import os
import ssl
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.utils.csp import CSP

from foodqc import limits
from webapp import home

# Long OpenMP spin-waits make torch many times slower on shared cores. Disabling them costs a third on idle cores.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

env = environ.Env()
HOME = home.get_home_directory()
PACKAGE_DIRECTORY = Path(__file__).resolve().parent
# A wheel contains the templates and assets inside the package; a checkout has them beside it.
RESOURCE_DIRECTORY = PACKAGE_DIRECTORY if (PACKAGE_DIRECTORY / "templates").is_dir() else PACKAGE_DIRECTORY.parent
ASSETS = RESOURCE_DIRECTORY / "static" / "dist"

DEBUG = False
SECRET_KEY = env.str("FOODQC_SECRET_KEY", "") or home.get_secret_key(HOME)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("FOODQC_HOSTS", default=[])]
PUBLIC_URL = urlsplit(env.str("FOODQC_URL", ""))
if PUBLIC_URL.hostname:
    ALLOWED_HOSTS.append(PUBLIC_URL.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{PUBLIC_URL.scheme}://{PUBLIC_URL.netloc}"]
BEHIND_PROXY = PUBLIC_URL.scheme == "https"
SESSION_COOKIE_SECURE = BEHIND_PROXY
CSRF_COOKIE_SECURE = BEHIND_PROXY
SECURE_SSL_REDIRECT = BEHIND_PROXY
if BEHIND_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = PUBLIC_URL.netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 86400
# HSTS `includeSubDomains` and `preload` would also affect the lab's other hosts.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
TIME_ZONE = env.str("FOODQC_TIME_ZONE", "UTC")
LANGUAGE_CODE = "en-gb"
USE_I18N = False

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "axes",
    # From the lowest layer to the highest. Hooks call their callbacks in this order.
    "webapp.core",
    "webapp.accounts",
    "webapp.studies",
    "webapp.jobs",
    "webapp.annotation",
    "webapp.scoring",
    "webapp.measurements",
    "webapp.registry",
    "webapp.imports",
    "webapp.panels",
    "webapp.rankings",
    "webapp.quality",
    "webapp.dashboard",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "webapp.core.middleware.RequestValidationMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    # Before the CSRF check, which reads the request body: an anonymous upload is then never read.
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "webapp.core.middleware.UserErrorMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "webapp.urls"
FORM_RENDERER = "webapp.core.forms.FormRenderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [RESOURCE_DIRECTORY / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "webapp.studies.access.get_study_context",
            ],
            "builtins": ["webapp.core.templatetags.ui"],
        },
    }
]

if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("DATABASE_URL")}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": HOME / "foodqc.sqlite3",
            "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 60, "init_command": "PRAGMA journal_mode=WAL"},
        }
    }
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}

STORAGES = {
    "default": {"BACKEND": "webapp.core.storage.AtomicFileSystemStorage", "OPTIONS": {"location": HOME / "files"}},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if bucket := env.str("FOODQC_S3_BUCKET", ""):
    options = {"bucket_name": bucket, "endpoint_url": env.str("FOODQC_S3_ENDPOINT", "") or None}
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": options | {"max_memory_size": 16 * limits.MB},
    }
CACHE_DIR = HOME / "cache"
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS]
WHITENOISE_USE_FINDERS = True
WHITENOISE_IMMUTABLE_FILE_TEST = r"-[A-Z0-9]{8}\.\w+$"
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * limits.MB
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_HANDLER = "webapp.accounts.throttling.LoginThrottleHandler"
AXES_USERNAME_CALLABLE = "webapp.accounts.throttling.get_username_digest"
AXES_CLIENT_IP_CALLABLE = "webapp.accounts.throttling.get_client_address"
AXES_LOCKOUT_CALLABLE = "webapp.accounts.views.render_lockout"
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"], "ip_address", "username"]
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCK_OUT_AT_FAILURE = False  # The handler applies a separate limit to each lockout parameter.
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False
AXES_VERBOSE = False
PASSWORD_RESET_TIMEOUT = 86400
SESSION_COOKIE_NAME = "foodqc_session"
CSRF_COOKIE_NAME = "foodqc_csrf"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:", "blob:"],
    "style-src-attr": [CSP.UNSAFE_INLINE],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "webapp.accounts.api_authentication.BearerTokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": [
        "webapp.core.parsers.StrictJSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "webapp.core.pagination.StandardPagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "webapp.core.api.handle_api_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "FoodQC API",
    "DESCRIPTION": "Create a token on your account page, and send it as `Authorization: Bearer TOKEN`.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": r"/api(/studies/\{study\}(?=/\w))?",
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [],
    "SWAGGER_UI_DIST": "SIDECAR",
}

REDIS_URL = env.str("REDIS_URL", "")
# Without these options, kombu accepts any certificate.
REDIS_TLS_OPTIONS = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
CELERY = {
    "broker_url": REDIS_URL or f"sqla+sqlite:///{HOME / 'queue.sqlite3'}",
    "broker_use_ssl": REDIS_TLS_OPTIONS if urlsplit(REDIS_URL).scheme == "rediss" else False,
    "broker_connection_retry_on_startup": True,
    "broker_connection_max_retries": None,
    "task_ignore_result": True,
    "worker_prefetch_multiplier": 1,
    "worker_enable_remote_control": False,
    "worker_hijack_root_logger": False,
}
JOB_LOST_AFTER_SECONDS = env.int("FOODQC_JOB_LOST_AFTER_SECONDS", 90)
PUBLISH_JOBS = True
"""Whether new jobs are published to the broker. Commands disable it; the scheduler publishes their jobs later."""

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {name: {"level": "ERROR"} for name in ("axes", "django.request", "huggingface_hub")},
}
