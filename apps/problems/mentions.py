"""Mentions in a comment. They are taken out before it is redacted, since the redactor would hide an address."""

import re
from collections.abc import Collection, Sequence

MARK = "\ufffc"

# After a space or a bracket only, so that no part of an address or a credential is taken for one.
MENTION = re.compile(r"(?<![^\s(])@([\w.+'-]*\w(?:@[\w.-]*\w)?)")


def take_out(text: str, members: Collection[str]) -> tuple[str, list[str]]:
    """`@ana` will do for ana@example.com while the team has one ana. Anything else stays text."""
    mentioned = []

    def mark(found: re.Match[str]) -> str:
        name = found[1].lower().removesuffix("'s")
        meant = [email for email in members if name in (email, email.partition("@")[0])]
        if len(meant) != 1:
            return found[0]
        mentioned.append(meant[0])
        return MARK + found[1][len(name) :]

    return MENTION.sub(mark, text.replace(MARK, "")), mentioned


def put_back(text: str, mentioned: Sequence[str]) -> str:
    names = iter(mentioned)
    return re.sub(MARK, lambda _: f"@{next(names, '')}", text)
