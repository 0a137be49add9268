"""A trace's words for a chat, a mail or a ticket, where they must mention nobody and link to nothing.

Services differ in their markup, and most link a bare host name whatever is escaped. So the characters that any of them
acts on give way to ones that look alike.
"""

import re
import unicodedata

from apps.core.text import INVISIBLE, one_line

LOOKALIKES = str.maketrans("<>[]{}@`|", "‹›⟦⟧❴❵＠ʼ¦")
NAME_IN_BACKTICKS = re.compile(r"`([^`]+)`")
ENTITY = re.compile(r"&(?=#?\w+;)")
SCHEME = re.compile(r":(?=//)|(?<=mailto):", re.IGNORECASE)
HOST = re.compile(r"(?<=\w)[.。](?=[^\W\d_]{2})|(?<=\d)\.(?=\d+\.\d+\.\d)")


def inert(text: str, length: int = 300) -> str:
    """One line."""
    line = "".join(c for c in one_line(text, length) if unicodedata.category(c) not in INVISIBLE)
    line = NAME_IN_BACKTICKS.sub(r"“\1”", line).translate(LOOKALIKES)
    return HOST.sub("․", SCHEME.sub("꞉", ENTITY.sub("＆", line)))
