"""Names in Greek and in languages written in Cyrillic, which change their endings with the grammar."""

import re
from collections.abc import Iterator

from apps.redaction.names.lexicon import Trait, load_lexicon, spelling, traits
from apps.redaction.spans import Entity, Span

LETTERS = "Ά-ώЀ-ӿ"
NEARBY = 30  # characters read before a name

_WORD = re.compile(rf"[{LETTERS}]++(?:['’][{LETTERS}]++)?")
_GAP = re.compile(r"[ \xa0-]|\. ?")

# The endings that the plain form may have, for each inflected one. All are in the lexicon's spelling: и for й.
_PLAIN_ENDINGS = {
    **dict.fromkeys(("а", "у", "ом", "ым", "ові", "ы", "ых"), ("", "а")),
    **dict.fromkeys(("я", "ю", "ем", "еві"), ("и", "ь", "я")),
    **dict.fromkeys(("е", "и", "і", "еи", "ею", "ою"), ("", "а", "я", "и", "ь")),
    **dict.fromkeys(("ого", "ому", "ую", "ои"), ("ии", "ои", "ая", "а")),
    **dict.fromkeys(("ο", "ου", "ε"), ("οσ",)),
    "α": ("ασ",),
    "η": ("ησ",),
    "σ": ("",),
}
_PATRONYMIC = re.compile(r"..(?:[оеі]вич(?:[ауе]|ем)?|(?:[оеі]в|ич)н(?:[аеуыиі]|о[ию]))\Z")
_REST_OF_NAME = re.compile(r" (?:\w\. ?\w\.|\w+[оеі]в(?:ич|н[аеуы]))")  # initials, or a patronymic
_SURNAME = re.compile(
    r"..(?:(?:[ое]в|[иы]н)(?:[ауе]|ым|ои)?|[сц]ь?к(?:ии|ая|а|ого|ому|им|ои|ую)|енк[оау]|[чн][ую]к(?:а|у|ом)?|ян|швили|дзе"
    r"|πουλ(?:οσ?|ου)|(?:ακ|ιδ|ιαδ|ελλ|ωτ)(?:ησ?|ου)|ατο[συ]?|ογλου)\Z|^(?:παπα|χατζη)..."
)
_ADJECTIVE = re.compile(r"[сц]ь?к\w{1,3}\Z")  # Казанский is a station more often than a person
_INTRODUCTION = re.compile(
    r"(?i)\b(?:зовут|звати|звуть|казвам се|фамилия|прізвище|ф\.?и\.?о\.?|г-н[ау]?|г-ж[аеи]|господин\w{0,2}"
    r"|госпож\w{1,2}|пан[аіу]?|с уважением|з повагою|λένε|ονομάζομαι|λέγομαι|όνομά μου είναι|ονοματεπώνυμο|επώνυμο"
    r"|κύρι(?:ος?|ε)|κυρί(?:ας?|ου)|κ\.)[:,]?\s{1,2}\Z"
)
_PLACE_BEFORE = re.compile(
    r"(?i)\b(?:во?|из|до|під|под|через|город\w{0,2}|міст[оаі]|г\.|ул\.|вул\.|в?улиц\w{1,2}|проспект\w?|площад\w|метро"
    r"|станци\w|аэропорт\w?|στη?ν?|από την?|για την?|οδ[όο][ςύ]?|αγί(?:ου|ας)|άγιος?) \Z"
)
_MID_SENTENCE = re.compile(r"[\w,] \Z")
_LISTED = Trait.GIVEN_NAME | Trait.SURNAME


def find(text: str) -> Iterator[Span]:
    for run in _runs(text):
        if _is_name(run):
            yield Span(run[0].start(), run[-1].end(), Entity.PERSON, guessed=True)


def _runs(text: str) -> Iterator[list[re.Match[str]]]:
    """Neighbouring words that could each be part of a name."""
    run: list[re.Match[str]] = []
    for word in filter(_may_belong, _WORD.finditer(text)):
        if run and not _continues(run[-1], word):
            yield run
            run = []
        run.append(word)
    if run:
        yield run


def _may_belong(word: re.Match[str]) -> bool:
    if len(word[0]) == 1:
        return word[0].isupper() and word.string.startswith(".", word.end())
    if word[0].islower():
        return _is_only_a_name(traits(word[0]))
    if _is_name_like(word[0]):
        return True
    if _traits(word[0]) & (Trait.ORDINARY | Trait.PLACE) or not word[0].istitle():
        return False
    # An unknown word, whose capital says nothing at the start of a sentence.
    before, after = _before(word), spelling(word.string[word.end() : word.end() + NEARBY])
    return bool(_MID_SENTENCE.search(before) or _INTRODUCTION.search(before) or _REST_OF_NAME.match(after))


def _continues(last: re.Match[str], word: re.Match[str]) -> bool:
    gap = _GAP.fullmatch(word.string, last.end(), word.start())
    is_same_case = last[0].islower() == word[0].islower() and not _INTRODUCTION.search(_before(word))
    return bool(gap and is_same_case and ("." not in gap[0] or len(last[0]) == 1))


def _is_name(run: list[re.Match[str]]) -> bool:
    before, whole = _before(run[0]), [word[0] for word in run if len(word[0]) > 1]
    if not whole or _INTRODUCTION.search(before):
        return bool(whole)
    if len(run) == 1:
        return _is_name_alone(whole[0], before)
    if any(_is_only_a_name(_traits(word)) or _PATRONYMIC.search(spelling(word)) for word in whole):
        return True
    initials = len(run) - len(whole)
    return initials + sum(map(_is_name_like, whole)) > 1


def _is_name_alone(word: str, before: str) -> bool:
    known_as = _traits(word)
    if word.islower() or len(word) < 3 or not _is_name_like(word) or known_as & Trait.PROPER:
        return False
    if _PLACE_BEFORE.search(before) and (known_as & Trait.PLACE or not known_as & Trait.GIVEN_NAME):
        return False
    if known_as & Trait.PLACE and not known_as & Trait.GIVEN_NAME:
        return False
    if word.istitle() and _MID_SENTENCE.search(before):
        return bool(known_as & _LISTED or not _ADJECTIVE.search(word))
    if word[0] < "Ѐ":  # a Greek name that is inflected has an article before it
        known_as = traits(word)
    return _is_only_a_name(known_as)


def _before(word: re.Match[str]) -> str:
    return word.string[max(0, word.start() - NEARBY) : word.start()]


def _is_name_like(word: str) -> bool:
    known_as, plain = _traits(word), spelling(word)
    has_ending = _SURNAME.search(plain) or _PATRONYMIC.search(plain)
    return bool(known_as & _LISTED or (has_ending and not known_as & (Trait.ORDINARY | Trait.PLACE)))


def _is_only_a_name(known_as: int) -> bool:
    return bool(known_as & _LISTED) and not known_as & Trait.ORDINARY


def _traits(word: str) -> int:
    """Those of the word and of each plain form that it could come from."""
    lexicon, plain = load_lexicon(), spelling(word)
    known_as = lexicon.get(plain, 0)
    if _is_only_a_name(known_as):
        return known_as
    for length in (1, 2, 3):
        if len(stem := plain[:-length]) >= 3:
            # A vowel drops out in Павла, from Павел.
            for form in _PLAIN_ENDINGS.get(plain[-length:], ()):
                known_as |= lexicon.get(stem + form, 0) or (0 if form else lexicon.get(f"{stem[:-1]}е{stem[-1]}", 0))
    return known_as
