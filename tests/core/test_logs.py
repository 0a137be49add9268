import json
import logging
import sys

from apps.core.logs import JsonFormatter, PrivateFormatter


def formatted(name, message, *arguments, exc_info=None):
    return PrivateFormatter().format(logging.LogRecord(name, logging.ERROR, "", 0, message, arguments, exc_info))


def test_a_traceback_shows_types_and_places_but_no_message():
    secret = "hunter" + "2"
    try:
        try:
            {}[secret]
        except KeyError as error:
            raise ValueError(secret) from error
    except ValueError:
        line = formatted("apps", "It failed.", exc_info=sys.exc_info())
    assert "KeyError" in line
    assert "ValueError" in line
    assert "test_logs.py" in line
    assert secret not in line


def test_the_servers_do_not_log_what_was_requested():
    assert "hunter2" not in formatted("django.request", "%s: %s", "Internal Server Error", "/hf/hunter2")


def test_a_json_line_has_our_fields_and_none_of_djangos_extras():
    record = {"name": "django.request", "levelname": "ERROR", "msg": "/hunter2", "request": "GET /hunter2"}
    line = JsonFormatter().format(logging.makeLogRecord(record))
    assert list(json.loads(line)) == ["time", "level", "logger", "process", "message"]
    assert "hunter2" not in line
