"""Bring the text of any script into the form that the rules are written for.

Digits and full-width letters become ASCII, accents are composed, and a gap parts Latin words and numbers from the
Chinese, Japanese, Korean or Thai text that touches them.
"""

import re
import unicodedata
from functools import cache

import regex

from apps.redaction.normalize.offsets import Rewritten

GAP = "\xa0"  # separates words, but does not end a URL or a password. A real no-break space is read as a space.

# The letters of scripts that put no space between a word and a number, as a range for a character class.
UNSPACED = (
    "\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u318f\u31f0-\u31ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U000323af"
)
UNSPACED_PUNCTUATION = "\u3001-\u3003\u3008-\u301f，；"
UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")
NON_ASCII = re.compile(r"[^\0-\x7f]+")

_TOUCHING = re.compile(
    rf"(?<=[{UNSPACED}])(?=[^\W_{UNSPACED}]|[+($]{{1,2}}\d|/[A-Za-z])|(?<=[^\W_{UNSPACED}])(?=[{UNSPACED}])"
)
_GAPS = re.compile(rf"{GAP}(?:(?<=[{UNSPACED}].)|(?=[{UNSPACED}]))")
_CLUSTER = regex.compile(r"(?=.?[^\x00-\x7f])\X")
_DASH_IN_NUMBER = re.compile(r"[–―ー](?<=\d.)(?=\d)")
# Superscripts and circled digits stay as they are, or a footnote mark would lengthen the number before it.
_VARIANTS = ("<wide>", "<narrow>", "<font>", "<small>")
_SEPARATORS = "，；"  # an ASCII comma between two numbers would make them one
_LAST_VARIANT = 0x1FBF9


def normalize(text: str) -> tuple[str, list[Rewritten]]:
    """The text in that form, and the steps that moved its offsets."""
    steps: list[Rewritten] = []
    if text.isascii():
        return text, steps
    text = _DASH_IN_NUMBER.sub("-", NON_ASCII.sub(lambda run: run[0].translate(_plain_characters()), text))
    if not unicodedata.is_normalized("NFC", text):
        steps.append(Rewritten(text, _CLUSTER, lambda cluster: unicodedata.normalize("NFC", cluster[0])))
        text = steps[-1].text
    if UNSPACED_LETTER.search(text):
        steps.append(Rewritten(text, _TOUCHING, lambda _: GAP))
        text = steps[-1].text
    return text, steps


def without_gaps(text: str) -> Rewritten:
    return Rewritten(text, _GAPS, lambda _: "")


@cache
def _plain_characters() -> dict[int, str]:
    """One character for one, so that offsets hold."""
    plain = dict.fromkeys(map(ord, "‐‑‒−"), "-") | dict.fromkeys(map(ord, "\x85\u2028\u2029"), "\n")
    for character in map(chr, range(ord(GAP) + 1, _LAST_VARIANT + 1)):
        category = unicodedata.category(character)
        if category == "Nd":
            plain[ord(character)] = str(int(character))
        elif category == "Zs":
            plain[ord(character)] = " "
        elif unicodedata.decomposition(character).startswith(_VARIANTS) and character not in _SEPARATORS:
            variant = unicodedata.normalize("NFKC", character)
            plain[ord(character)] = variant if len(variant) == 1 else character
    return plain
