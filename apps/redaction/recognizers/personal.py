"""Birth dates in a sentence, and the user's name in a home folder."""

import re
from collections.abc import Iterator

from apps.redaction.shapes import DATE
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


def find(text: str) -> Iterator[Span]:
    for birth in _BIRTH.finditer(text):
        if not text[birth.start() - 1 : birth.start()].isalpha():
            yield Span(*birth.span("date"), Entity.BIRTH_DATE)
    for home in _HOME.finditer(text):
        if not _NOBODY.fullmatch(home["user"]):
            yield Span(*home.span("user"), Entity.USERNAME)
