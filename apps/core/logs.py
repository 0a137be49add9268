"""Logs that cannot hold users' text: exception messages and request targets quote it, so both are left out."""

import logging
import traceback
from typing import Any

from pythonjsonlogger import json

from apps.core.errors import SetupError

# Django puts the request's path or host in these.
QUOTING_LOGGERS = ("django.request", "django.security")

JSON_FIELDS = ("time", "level", "logger", "process", "message", "traceback")


def describe(error: BaseException) -> str:
    """The traceback of an exception and of its causes, with their types but not their messages."""
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and link not in chain:
        chain.append(link)
        link = link.__cause__ or link.__context__
    return "\nwhich led to\n".join(
        "".join(traceback.format_tb(link.__traceback__))
        + type(link).__qualname__
        + (f": {link}" if isinstance(link, SetupError) else "")
        for link in reversed(chain)
    )


class PrivateFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record = logging.makeLogRecord({**record.__dict__, "exc_text": None})
        if record.name.startswith(QUOTING_LOGGERS):
            record.msg, record.args = "A request failed or was refused.", ()
        return super().format(record)

    def formatException(self, ei: Any) -> str:
        return describe(ei[1]) if ei[1] else ""


class JsonFormatter(PrivateFormatter, json.JsonFormatter):
    """One object a line, with the same omissions."""

    def __init__(self) -> None:
        names = {"levelname": "level", "name": "logger", "exc_info": "traceback"}
        super().__init__("%(levelname)s %(name)s %(process)s %(message)s", rename_fields=names, timestamp="time")

    def process_log_record(self, log_data: dict[str, Any]) -> dict[str, Any]:
        """Other libraries' extras are dropped, since Django's hold the request."""
        return {name: log_data[name] for name in JSON_FIELDS if name in log_data} | dict(log_data.get("fields", {}))
