"""The ERRORHUB_* environment variables that docs/operating.md lists. Those that limit input are in limits.py."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, PositiveInt, ValidationError, model_validator
from pydantic_settings import BaseSettings

from apps.core.errors import SetupError

FullPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]


class Variables(BaseSettings, env_prefix="ERRORHUB_", case_sensitive=True):
    @classmethod
    def read(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            fault = error.errors()[0]
            wanted = fault.get("ctx", {}).get("expected", "a whole number above zero").replace("'", "")
            raise SetupError(f"ERRORHUB_{fault['loc'][0]} must be {wanted}, not {fault['input']!r}.") from None

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value.strip() for name, value in given.items() if value.strip()}


class Environment(Variables):
    DATA_DIR: FullPath | None = None
    DOWNLOADS_DIR: FullPath | None = None
    SECRET_KEY: str = ""
    REPLICA_URLS: str = ""
    EMBEDDING_MODEL: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    EMBEDDING_BACKEND: Annotated[Literal["auto", "onnx", "torch"], BeforeValidator(str.lower)] = "auto"
    NAME_TRANSFORMER: str = "dslim/bert-base-NER"
    RECOGNIZERS: FullPath | None = None
    LLM_MODEL: str = ""
    LLM_API_BASE: str = ""
    LLM_API_KEY: str = ""
    LLM_CONTEXT_TOKENS: PositiveInt = 32_000
    LLM_REPLY_TOKENS: PositiveInt | None = None
    LLM_THINKING_TOKENS: PositiveInt | None = None
    LLM_REASONING_EFFORT: Literal["none", "minimal", "low", "medium", "high"] | None = None
    LLM_TIMEOUT_SECONDS: PositiveInt = 120
    LLM_MONTHLY_TOKENS: PositiveInt = 10_000_000
    LLM_WORKERS: PositiveInt = 1
    LLM_TITLES: Annotated[Literal["on", "off"], BeforeValidator(str.lower)] = "on"
    INDUCE_EVERY_DAYS: PositiveInt = 7
    RUN_MONTHS: PositiveInt | None = None
    WEB_PROCESSES: PositiveInt = 2
    WEB_THREADS: PositiveInt = 8
    WORKERS: PositiveInt = 2
    JOB_TIMEOUT_SECONDS: PositiveInt = 600
    URL: str = ""
    ALLOWED_HOSTS: str = ""
    PROXIES: PositiveInt | None = None
    METRICS_TOKEN: str = ""
    OIDC_ISSUER: str = ""
    OIDC_NAME: str = "single sign-on"
    OIDC_CLIENT_ID: str = ""
    OIDC_CLIENT_SECRET: str = ""
    OIDC_SCOPES: str = ""
    OIDC_GROUPS_CLAIM: str = "groups"
    SMTP_URL: str = ""
    MAIL_FROM: str = ""
    CONTACT: str = ""
    ALERT_HOSTS: str = ""
    ALERT_PUBLIC: Annotated[Literal["on", "off"], BeforeValidator(str.lower)] = "on"
    LOG_LEVEL: Annotated[Literal["INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "INFO"
    LOG_FORMAT: Literal["text", "json"] = "text"
