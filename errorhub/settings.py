"""Django's settings. What an operator may change comes from the environment and is listed in docs/operating.md."""

import os
import re
from ipaddress import ip_network
from typing import Any
from urllib.parse import unquote, urlsplit

import dj_database_url

from apps.core.environment import Environment
from apps.core.errors import SetupError
from errorhub import paths
from errorhub.runtime.postgres import EmbeddedPostgres

env = Environment.read()

DATA_DIR = paths.data_dir()
DOWNLOADS_DIR = paths.downloads_dir()
CACHE_DIR = DOWNLOADS_DIR / "cache"

# The first command that opens the database creates the key file. Reading the settings writes nothing.
SECRET_KEY = paths.read_key()
if 0 < len(SECRET_KEY) < 32:
    raise SetupError("The hub's key (ERRORHUB_SECRET_KEY or secret.key) must have 32 characters or more.")
FORMER_KEYS: list[str] = []  # the oldest first; read from the database when it is opened

EMBEDDING_MODEL, NAME_TRANSFORMER, RECOGNIZERS = env.EMBEDDING_MODEL, env.NAME_TRANSFORMER, env.RECOGNIZERS
EMBEDDING_BACKEND = env.EMBEDDING_BACKEND

LLM_MODEL, LLM_API_BASE, LLM_API_KEY = env.LLM_MODEL, env.LLM_API_BASE, env.LLM_API_KEY
LLM_CONTEXT_TOKENS = env.LLM_CONTEXT_TOKENS
LLM_REPLY_TOKENS = env.LLM_REPLY_TOKENS or min(2000, LLM_CONTEXT_TOKENS // 8)
if LLM_CONTEXT_TOKENS - LLM_REPLY_TOKENS < 3000:
    raise SetupError("ERRORHUB_LLM_CONTEXT_TOKENS must exceed ERRORHUB_LLM_REPLY_TOKENS by 3000 or more.")
LLM_THINKING_TOKENS = env.LLM_THINKING_TOKENS or min(16_000, LLM_CONTEXT_TOKENS // 2)
LLM_REASONING_EFFORT = env.LLM_REASONING_EFFORT or ""
LLM_TIMEOUT_SECONDS, LLM_MONTHLY_TOKENS, LLM_WORKERS = env.LLM_TIMEOUT_SECONDS, env.LLM_MONTHLY_TOKENS, env.LLM_WORKERS
LLM_TITLES = env.LLM_TITLES == "on"

INDUCE_EVERY_DAYS, RUN_MONTHS = env.INDUCE_EVERY_DAYS, env.RUN_MONTHS
WEB_PROCESSES, WEB_THREADS, WORKERS = env.WEB_PROCESSES, env.WEB_THREADS, env.WORKERS

# The address that users type, when it is not this machine's loopback.
PUBLIC_URL = env.URL.rstrip("/")
_public = urlsplit(PUBLIC_URL)
if PUBLIC_URL and (_public.scheme not in ("http", "https") or not _public.hostname or _public.path):
    raise SetupError(f"ERRORHUB_URL must look like https://hub.example.com, not {PUBLIC_URL!r}.")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.ALLOWED_HOSTS.replace(",", " ").split()]
if _public.hostname:
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"

# Only behind a proxy can the X-Forwarded headers be believed.
if env.PROXIES:
    ALLAUTH_TRUSTED_PROXY_COUNT = env.PROXIES
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = _public.scheme == "https"
    SECURE_SSL_HOST = _public.netloc or None
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$", "^static/"]
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
# HSTS for subdomains and for browsers' preload lists binds a whole domain, which is not the hub's to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

METRICS_TOKEN = env.METRICS_TOKEN

_smtp, _smtp_ports = urlsplit(env.SMTP_URL), {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
try:
    EMAIL_HOST, EMAIL_PORT = _smtp.hostname or "", _smtp.port or _smtp_ports.get(_smtp.scheme, 0)
except ValueError:
    raise SetupError("ERRORHUB_SMTP_URL is not a valid URL; percent-encode special characters in it.") from None
if env.SMTP_URL and not (EMAIL_HOST and _smtp.scheme in _smtp_ports and "@" in env.MAIL_FROM):
    raise SetupError(
        "ERRORHUB_SMTP_URL must start with smtp://, smtp+starttls:// or smtps://, "
        "and needs an address in ERRORHUB_MAIL_FROM beside it."
    )
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = unquote(_smtp.username or ""), unquote(_smtp.password or "")
EMAIL_USE_TLS, EMAIL_USE_SSL = _smtp.scheme == "smtp+starttls", _smtp.scheme == "smtps"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.MAIL_FROM
CONTACT = env.CONTACT

ALERT_HOSTS, ALERT_PUBLIC = env.ALERT_HOSTS.lower().replace(",", " ").split(), env.ALERT_PUBLIC == "on"
for _entry in ALERT_HOSTS:
    try:
        _ = re.fullmatch(r"[\w.-]+", _entry) or ip_network(_entry, strict=False)
    except ValueError:
        raise SetupError(f"ERRORHUB_ALERT_HOSTS takes host names and networks with no port, not {_entry!r}.") from None


def _database(url: str, variable: str) -> dict[str, Any]:
    if not url.startswith(("postgres://", "postgresql://")):
        raise SetupError(f"{variable} must start with postgresql://, because the hub runs on Postgres only.")
    try:
        parsed = dj_database_url.parse(url)
    except ValueError:
        raise SetupError(f"{variable} is not a valid URL; percent-encode special characters in its password.") from None
    return {**parsed, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}


DATABASE_URL = os.environ.get("DATABASE_URL", "").strip()
DATABASES = {"default": _database(DATABASE_URL or EmbeddedPostgres(DATA_DIR, DOWNLOADS_DIR).url, "DATABASE_URL")}
for _number, _url in enumerate(env.REPLICA_URLS.split(), 1):
    _replica = DATABASES[f"replica {_number}"] = _database(_url, "ERRORHUB_REPLICA_URLS")
    _replica["OPTIONS"] = {"connect_timeout": 2, "tcp_user_timeout": 5000} | _replica.get("OPTIONS", {})
REPLICAS = list(DATABASES)[1:]
DATABASE_ROUTERS = ["apps.core.replicas.Router"] if REPLICAS else []
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# In the database, so that sign-in throttling holds across processes.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.db.DatabaseCache", "LOCATION": "core_cache"}}

INSTALLED_APPS = [
    "apps.web",
    "apps.alerts",
    "apps.history",
    "apps.ingest",
    "apps.evaluation",
    "apps.regression",
    "apps.shipping",
    "apps.branches",
    "apps.lessons",
    "apps.recovery",
    "apps.problems",
    "apps.diagnosis",
    "apps.contrast",
    "apps.detection",
    "apps.taxonomy",
    "apps.retrieval",
    "apps.runs",
    "apps.fixes",
    "apps.incidents",
    "apps.jobs",
    "apps.llm",
    "apps.teams",
    "apps.core",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "csp",
    "django_htmx",
    "django_q",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "apps.core.middleware.access_log",
    "apps.core.middleware.known_host",
    "apps.core.middleware.whole_form",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]

ROOT_URLCONF = "errorhub.urls"
APPEND_SLASH = False
TIME_ZONE = "UTC"
USE_I18N = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [paths.assets_dir("templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "apps.web.accounts.ways_to_sign_in",
            ]
        },
    }
]

# Served from where they are installed, so there is no collectstatic step.
STATIC_URL = "/static/"
STATICFILES_DIRS = [paths.assets_dir("static")]
WHITENOISE_USE_FINDERS = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

# Django would spill large uploads into temporary files, where unredacted text may never be.
FILE_UPLOAD_HANDLERS: list[str] = []
DATA_UPLOAD_MAX_NUMBER_FILES = None

AUTH_USER_MODEL = "teams.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
PASSWORD_RESET_TIMEOUT = 24 * 3600
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "search"
ACCOUNT_ADAPTER = "apps.web.accounts.ClosedSignUp"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_RATE_LIMITS = {"reset_password": "20/h/ip,3/h/key"}
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_DEFAULT_HTTP_PROTOCOL = _public.scheme or "http"

OIDC_ISSUER = env.OIDC_ISSUER.rstrip("/")  # OpenID Connect Discovery drops the slash before it adds its path
OIDC_NAME, OIDC_GROUPS_CLAIM = env.OIDC_NAME, env.OIDC_GROUPS_CLAIM
_oidc_client = {"client_id": env.OIDC_CLIENT_ID, "secret": env.OIDC_CLIENT_SECRET}
if OIDC_ISSUER and not (urlsplit(OIDC_ISSUER).scheme in ("http", "https") and _oidc_client["client_id"]):
    raise SetupError("ERRORHUB_OIDC_ISSUER must be a URL, and needs ERRORHUB_OIDC_CLIENT_ID beside it.")
_oidc_options = {"server_url": OIDC_ISSUER, "scope": ["openid", "profile", "email", *env.OIDC_SCOPES.split()]}
_oidc = {"provider_id": "sso", "name": OIDC_NAME, **_oidc_client, "settings": _oidc_options}
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"OAUTH_PKCE_ENABLED": True, "APPS": [_oidc] if OIDC_ISSUER else []}}
SOCIALACCOUNT_ADAPTER = "apps.web.single_sign_on.InvitedOnly"
SOCIALACCOUNT_EMAIL_AUTHENTICATION = SOCIALACCOUNT_EMAIL_AUTHENTICATION_AUTO_CONNECT = True
# A GET only leads to the provider. A form could not, since the CSP keeps forms to this origin.
SOCIALACCOUNT_LOGIN_ON_GET = True

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["apps.api.authentication.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["apps.api.authentication.TokenScope"],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "apps.api.schema.Schema",
    "EXCEPTION_HANDLER": "apps.api.errors.handle",
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Error Hub",
    "DESCRIPTION": "Upload failed agent runs, and find the past failures that are like a new one.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "ENUM_NAME_OVERRIDES": {
        "WorkStatus": "apps.jobs.models.Status",
        "Outcome": "apps.runs.outcomes.Outcome",
        "OutcomeSource": "apps.runs.outcomes.Source",
        "RateVerdict": ["worse", "better", "unclear"],
        "CaseStatus": "apps.regression.models.CaseStatus",
        "ChannelKind": "apps.alerts.models.Channel.Kind",
        "GivenSource": ["evaluator", "person"],
        "Trigger": "apps.alerts.triggers.Trigger",
        "DeliveryStatus": "apps.alerts.models.Delivery.Status",
        "Verdict": "apps.fixes.models.Verdict",
        "ProblemState": "apps.incidents.groups.Problem.State",
        "CategoryState": "apps.incidents.groups.Category.State",
    },
    "SERVE_AUTHENTICATION": [],
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    # It draws only the routes in view, so the browser's own search misses the rest.
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "filter": True, "validatorUrl": None},
}

# A django-q2 task only says "look for work". What to do, and how often it was tried, is in apps.jobs.
Q_CLUSTER: dict[str, Any] = {
    "name": "errorhub",
    "orm": "default",
    "workers": WORKERS,
    "poll": 0.1,
    "queue_limit": 1,
    "timeout": env.JOB_TIMEOUT_SECONDS,
    "retry": 5 * env.JOB_TIMEOUT_SECONDS,
    "ack_failures": True,
    "save_limit": -1,
    "catch_up": False,
    "recycle": 100_000,  # a new worker starts with empty caches
    "cache": "local",
    "ALT_CLUSTERS": {
        "llm": {"workers": LLM_WORKERS, "timeout": LLM_TIMEOUT_SECONDS + 120, "retry": 5 * (LLM_TIMEOUT_SECONDS + 120)}
    },
}
CACHES["local"] = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "apps.core.logs.PrivateFormatter", "fmt": "%(asctime)s %(levelname)s %(name)s %(message)s"},
        "json": {"()": "apps.core.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": env.LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "apps": {"level": env.LOG_LEVEL},
        "errorhub": {"level": env.LOG_LEVEL},
        "apprise": {"handlers": [], "level": "CRITICAL"},  # its warnings quote a channel's address
        "urllib3": {"level": "ERROR"},  # and so do these
        "django": {"handlers": [], "level": "ERROR"},
        "django-q": {"handlers": ["stderr"], "level": "WARNING", "propagate": False},
        "gunicorn.error": {"handlers": ["stderr"], "level": "WARNING", "propagate": False},
        "uvicorn.error": {"handlers": ["stderr"], "level": "ERROR", "propagate": False},
        "gunicorn.access": {"handlers": [], "propagate": False},
    },
}
