"""The path of each value in an object or a list, where its neighbours may say more than its own key."""

import re
from collections.abc import Mapping, Sequence

from apps.redaction.detect.command_arguments import secrets_in
from apps.redaction.detect.labels import field_key, is_paired, key_of_location, label_of
from apps.redaction.detect.value_patterns import SESSION_COOKIE
from apps.redaction.extract.key_paths import MAX_KEY, Path, under

# Kubernetes, HAR and OpenTelemetry write a pair as {"name": "DB_PASSWORD", "value": ...}.
_NAMING_KEYS = ("name", "key", "Name", "Key", "field", "label", "ParameterKey", "OutputKey", "OptionName")
_WRAPPERS = {
    *("value", "Value", "values", "stringValue", "string_value", "intValue", "int_value"),
    *("ParameterValue", "OutputValue"),
}
# A browser agent writes {"selector": "#password", "text": ...}.
_TARGET_KEYS = ("selector", "element", "field", "locator", "label", "placeholder", "target", "xpath")
_TYPED_KEYS = ("text", "value", "keys")
# A validator writes {"loc": ["body", "password"], "input": ...}.
_LOCATION_KEYS = ("loc", "path", "param", "field", "property", "propertyName", "instancePath", "pointer")
_REJECTED_KEYS = {"input", "input_value", "rejectedValue", "rejected_value", "attemptedValue", "invalidValue", "value"}
_MESSAGE_KEYS = {"msg", "message", "errorMessage", "defaultMessage", "constraints", "loc"}
_EXPIRY_KEY = re.compile(r"(?i)exp(?:ir[a-z]+)?[_-]?(?:date|month|year)?|valid_?thru|有效期|有効期限")
_CARD_KEY = re.compile(r"(?i)card|cv[vc]|last_?(?:4|four)|^pan$|卡|カード")
_HEADER_KEYS = ("columns", "column_names", "headers", "header", "fields")
_MAX_COLUMNS = 2000  # more than a database allows; a path is hashed, so it must stay short
_ROW_KEYS = ("rows", "data", "values", "records", "results")
_COOKIE_JARS = ("cookies", "Cookies")
_LONG_OPTION = re.compile(r"--(?!no-)[A-Za-z][\w-]{1,40}")
_HEADER_NAME = re.compile(r"[A-Za-z][\w.-]{1,60}")


def member_paths(path: Path, members: Mapping[str, object]) -> dict[str, Path]:
    if path.every:
        return dict.fromkeys(members, under(path.every))
    paths = {key: Path((*path.keys[-1:], key[-MAX_KEY:])) for key in members}
    if wrappers := _WRAPPERS.intersection(members):
        name = _name_of_pair(path, members)
        paths |= dict.fromkeys(wrappers, under(name) if name else Path(path.keys))
    elif _is_cookie_jar(path):
        paths |= {key: under(_cookie_key(key)) for key in members if not label_of(key)}
    if members.get("kind") == "Secret":
        paths |= dict.fromkeys(("data", "stringData"), Path(every="secret"))
    if isinstance(members.get("args"), list) and isinstance(command := members.get("command"), str):
        paths["args"] = paths["args"]._replace(program=command[-MAX_KEY:])
    return paths | _typed_into_field(members) | _rejected(members) | _expiry(members) | _rows_of_table(members)


def item_paths(path: Path, items: Sequence[object]) -> list[Path]:
    if path.columns:
        return [_cell_path(path, index, item) for index, item in enumerate(items)]
    paths = [path] * len(items)
    words = [item if isinstance(item, str) else "" for item in items]
    if len(words) == 2 and _is_header_and_value(*words):
        paths[1] = under(words[0])
    if any(word.startswith("-") for word in words):
        for index, word in enumerate(words[1:], 1):
            if _LONG_OPTION.fullmatch(words[index - 1]) and not word.startswith("-"):
                paths[index] = under(words[index - 1])
        for index, extent in secrets_in([path.program, *words]):
            paths[index - 1] = Path(secret=words[index - 1][slice(*extent)])
    return paths


def _name_of_pair(path: Path, members: Mapping[str, object]) -> str:
    if "SecureString" in (members.get("Type"), members.get("type")):
        return "secret"
    name = next((text for key in _NAMING_KEYS if isinstance(text := members.get(key), str)), "")
    is_cookie = _is_cookie_jar(path) or "httpOnly" in members
    return _cookie_key(name) if is_cookie and not label_of(name[-MAX_KEY:]) else name


def _is_cookie_jar(path: Path) -> bool:
    return bool(path.keys) and path.keys[-1] in _COOKIE_JARS


def _cookie_key(name: str) -> str:
    """A session cookie is read as a token. Any other is read as a key, which is hidden only if it looks random."""
    return "token" if SESSION_COOKIE.search(name) else "key"


def _typed_into_field(members: Mapping[str, object]) -> dict[str, Path]:
    typed = [key for key in _TYPED_KEYS if key in members]
    for key in _TARGET_KEYS if typed else ():
        if isinstance(target := members.get(key), str) and label_of(field := field_key(target)):
            return {name: under(field) for name in typed if not _repeats(members[name], field)}
    return {}


def _rejected(members: Mapping[str, object]) -> dict[str, Path]:
    rejected = _REJECTED_KEYS.intersection(members)
    for key in _LOCATION_KEYS if rejected and (rejected != {"value"} or _MESSAGE_KEYS.intersection(members)) else ():
        steps = members.get(key)
        if label_of(field := key_of_location(steps if isinstance(steps, list | tuple) else [steps])[-MAX_KEY:]):
            # For a field that is missing, the input is the whole object.
            return {name: under(field) for name in rejected if not isinstance(members[name], dict)}
    return {}


def _expiry(members: Mapping[str, object]) -> dict[str, Path]:
    keys = list(filter(_EXPIRY_KEY.fullmatch, members))
    return dict.fromkeys(keys, under("card expiry")) if keys and any(map(_CARD_KEY.search, members)) else {}


def _repeats(value: object, field: str) -> bool:
    """The text of an element that was read, not filled in, repeats the field's name."""
    return isinstance(value, str) and f" {field}".endswith(" " + value.lower().strip(" :*"))


def _rows_of_table(members: Mapping[str, object]) -> dict[str, Path]:
    for key in _HEADER_KEYS:
        if isinstance(header := members.get(key), list):
            names = (column.get("name") if isinstance(column, dict) else column for column in header[:_MAX_COLUMNS])
            columns = tuple(name[-MAX_KEY:] if isinstance(name, str) else "" for name in names)
            return {rows: Path(columns=columns) for rows in _ROW_KEYS if any(columns) and _are_rows(members.get(rows))}
    return {}


def _are_rows(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(row, list | tuple) for row in value)


def _cell_path(table: Path, index: int, item: object) -> Path:
    if isinstance(item, list | tuple):  # a row
        return table
    return under(table.columns[index] if index < len(table.columns) else "")


def _is_header_and_value(first: str, second: str) -> bool:
    return bool(second and _HEADER_NAME.fullmatch(first) and (label := label_of(first)) and is_paired(second, label))
