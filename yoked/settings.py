"""Settings, all from the environment. docs/reference/commands.md lists the variables."""

import os
import re
import warnings
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from csp.constants import NONE, SELF, UNSAFE_INLINE

from tablefiles.errors import InputError
from yoked.ops.data_dir import open_data_dir, stored_secret

env = environ.Env()

# Analysis takes many short dot products, on which NumPy's threads mostly wait.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Arrow's own allocator keeps what it frees from NumPy.
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")

DATA_DIR = open_data_dir()
SECRET_KEY = env.str("YOKED_SECRET_KEY", "") or stored_secret(DATA_DIR)
DEBUG = env.bool("YOKED_DEBUG", False)

PUBLIC_URL = env.str("YOKED_PUBLIC_URL", "").rstrip("/")
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if PUBLIC_URL:
    _public = urlsplit(PUBLIC_URL)
    if _public.scheme not in ("http", "https") or not _public.hostname or _public.path:
        raise InputError("YOKED_PUBLIC_URL must look like https://study.example.org, with no path.")
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")


def _count(name: str, default: int) -> int:
    text = env.str(name, "").strip() or str(default)
    if not (text.isascii() and text.isdigit()):
        raise InputError(f"{name} must be a whole number, such as {default}, not “{text}”.")
    return int(text)


# The built-in server has no HTTPS of its own, so an https address means a proxy in front of it.
PROXIES = _count("YOKED_PROXIES", int(SESSION_COOKIE_SECURE))
if PROXIES:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = SESSION_COOKIE_SECURE
SECURE_HSTS_SECONDS = 180 * 24 * 60 * 60 * SESSION_COOKIE_SECURE
BACKUP_DIR = Path(_folder).expanduser() if (_folder := env.str("YOKED_BACKUP_DIR", "")) else None
BACKUP_DAYS = 14  # how long any backup lives that the site makes by itself
JOIN_LIMIT = _count("YOKED_JOIN_LIMIT", 200)
ERASURE_LEDGER = Path(env.str("YOKED_ERASURE_LEDGER", "") or DATA_DIR / "erased.txt").expanduser()

SENDS_MAIL = bool(_mail := env.str("YOKED_EMAIL_URL", ""))
DEFAULT_FROM_EMAIL = env.str("YOKED_EMAIL_FROM", "")
EMAIL_TIMEOUT = 15
if SENDS_MAIL:
    if not re.fullmatch(r"smtp(\+tls|\+ssl)?://([^@/]*@)?[^@/:]+:\d{1,5}/?", _mail):
        raise InputError("YOKED_EMAIL_URL must look like smtp+tls://USER:PASSWORD@HOST:587.")
    if "@" not in DEFAULT_FROM_EMAIL:
        raise InputError("With YOKED_EMAIL_URL, set YOKED_EMAIL_FROM to the sender's address.")
    vars().update(env.email_url_config(_mail))


def _database() -> dict[str, Any]:
    url = env.str("DATABASE_URL", "")
    database: dict[str, Any] = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "yoked.sqlite3",
    }
    if url:
        with warnings.catch_warnings(action="ignore"):  # its warning would print the password
            database = env.db_url_config(url)
    if database.get("ENGINE") == "django.db.backends.postgresql":
        options = {"connect_timeout": 10, "prepare_threshold": 0, **database.get("OPTIONS", {})}
        return {**database, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True, "OPTIONS": options}
    if database.get("ENGINE") != "django.db.backends.sqlite3":
        raise InputError("DATABASE_URL must look like postgres://USER:PASSWORD@HOST:PORT/NAME.")
    return {
        **database,
        "CONN_MAX_AGE": 600,
        "OPTIONS": {
            # Writers queue for the lock at once, instead of failing when two of them meet.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
        },
    }


DATABASES = {"default": _database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "")

INSTALLED_APPS = [
    "yoked",
    "analysis",
    "participants",
    "participants.recruitment",
    "model_runs",
    "model_runs.judging",
    "studies",
    "studies.changes",
    "studies.jobs",
    "studies.vault",
    "items",
    "yoked.web.site.YokedAdminConfig",
    "axes",
    "django_filters",
    "django_htmx",
    "django_otp",
    "django_otp.plugins.otp_static",
    "django_otp.plugins.otp_totp",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "yoked.ops.middleware.health_checks",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "yoked.ops.middleware.ContentSecurityPolicy",
    "yoked.ops.middleware.Sessions",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "yoked.ops.middleware.Authentication",
    "yoked.ops.middleware.size_limit",
    "yoked.ops.middleware.Messages",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        # The report is one file with its styles and figures inside. Participants' pages allow none.
        "style-src": [SELF, UNSAFE_INLINE],
        "img-src": [SELF, "data:"],
        "media-src": [SELF, "data:"],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}
ROOT_URLCONF = "yoked.urls"
WSGI_APPLICATION = "yoked.wsgi.application"
CSRF_FAILURE_VIEW = "yoked.web.errors.out_of_date"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.jinja2.Jinja2",
        "APP_DIRS": True,
        "OPTIONS": {"environment": "participants.pages.templates.environment"},
    },
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    },
]
FORM_RENDERER = "yoked.web.site.FormRenderer"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword")
]

AUTHENTICATION_BACKENDS = [
    "yoked.ops.logins.Throttle",
    "django.contrib.auth.backends.ModelBackend",
]
# Wrong passwords are counted by account: no address is stored, and a guesser can change theirs.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_CLIENT_IP_CALLABLE = "yoked.ops.logins.no_address"
SILENCED_SYSTEM_CHECKS = [
    "axes.W006",  # asks for the address
    "security.W021",  # HSTS preloading is for the owner of the whole domain to decide
]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = False
AXES_LOCKOUT_TEMPLATE = "admin/yoked/access/locked_out.html"
LOGOUT_REDIRECT_URL = "admin:login"
OTP_TOTP_ISSUER = f"Yoked at {_public.hostname}" if PUBLIC_URL else "Yoked"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["yoked.api.base.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "yoked.api.base.Pagination",
    "DEFAULT_SCHEMA_CLASS": "yoked.api.schema.WithRefusals",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "yoked.api.base.problem_response",
    "URL_FORMAT_OVERRIDE": None,  # exports have a `format` of their own
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Yoked",
    "DESCRIPTION": "Make a token in the admin, under “Tokens for scripts”.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {
        "StudyState": "studies.models.Study.State",
        "JobState": "studies.jobs.models.Job.State",
    },
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

# Files are served straight from the installed packages, so there is no collectstatic step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

LANGUAGE_CODE = "en-gb"
TIME_ZONE = "UTC"
USE_TZ = True

DEFAULT_EXCEPTION_REPORTER_FILTER = "yoked.ops.logs.DiscreetErrorPages"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"discreet": {"()": "yoked.ops.logs.DiscreetFormatter"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "level": "WARNING", "formatter": "discreet"}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        "gunicorn.error": {"handlers": [], "propagate": True},
        "axes": {"level": "ERROR"},  # it would log what was typed as a name, often a password
    },
}
