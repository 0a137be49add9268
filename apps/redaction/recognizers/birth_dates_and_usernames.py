"""Birth dates in a sentence, and the user's name in a home folder."""

import re
from collections.abc import Iterator

from apps.redaction.detect.value_patterns import DATE
from apps.redaction.recognizers.cues import before
from apps.redaction.spans import Entity, Span

_BIRTH = re.compile(
    r"(?:[Bb](?:orn|irth(?:day|date| date)?)|DOB|dob|D\.O\.B)\b(?:(?!\. |died)[^\n\0\d;\ufffc]){0,40}?"
    rf"(?<![A-Za-z])(?P<date>{DATE.pattern})"
)
_HOME = re.compile(
    r"(?:/(?<![\w.]/)(?:mnt/[a-z]/|var/|export/)?(?:home|Users)/|:(?<=[A-Za-z]:)[\\/]{1,4}(?i:users)[\\/]{1,4})"
    r"(?P<user>\w[\w.-]{0,40}(?: [A-Z]\w{1,20}(?=[\\/]))?)(?<!\.)"
)
# Accounts that images and CI services make, and names that documentation uses.
_NOBODY = re.compile(
    r"(?i)user(?:name)?\d*|ubuntu|admin(?:istrator)?|runner|app(?:user)?|node|jovyan|ec2-user|vscode|codespace|agent"
    r"|sandbox|shared|public|default|guest|docker|jenkins|circleci|vagrant|www(?:-data)?|git|dev|test|linuxbrew|me|you"
)
# `GET /Users/123` and `/home/index.html` are a web site's routes.
_REQUEST = re.compile(r"\b(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) {1,4}\Z")
_ROUTE = re.compile(r"\d+|[0-9a-f-]{36}|.*\.(?:html?|php|aspx?|jsp|js|css|json|png|jpg|svg|ico|txt|py|sh|log)")


def find(text: str) -> Iterator[Span]:
    for birth in _BIRTH.finditer(text):
        if not text[birth.start() - 1 : birth.start()].isalpha():
            yield Span(*birth.span("date"), Entity.BIRTH_DATE)
    for home in _HOME.finditer(text):
        is_route = _ROUTE.fullmatch(home["user"]) or _REQUEST.search(before(text, home.start(), 12))
        if not is_route and not _NOBODY.fullmatch(home["user"]):
            yield Span(*home.span("user"), Entity.USERNAME)
