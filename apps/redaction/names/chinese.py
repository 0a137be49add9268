"""Names in Chinese, which has neither spaces nor capitals.

Each clause is cut into its likeliest words. A surname with one or two more characters competes as a word of its own.
"""

import math
import re
from collections.abc import Iterator

from apps.redaction.names.east_asian_lexicon import HAN, LONGEST_WORD, load_east_asian_lexicon
from apps.redaction.spans import Entity, Span

# Costs, as in the lexicon. The first three are those of a name's being here at all.
ANNOUNCED, LIKELY, UNEXPECTED = -4.0, 2.5, 6.0
GIVEN_LENGTH = (1.0, 1.2, 0.3)  # by the number of characters after the surname
UNLISTED = 15.0  # a character in no list
NEARBY = 12  # characters

_CLAUSE = re.compile(f"[{HAN}]{{2,}}")
_KANA_BEFORE = re.compile(r"[ぁ-ヺ][^。.!?！？\n]*\Z")
_KANA_AFTER = re.compile(rf"[^。.!?！？\n]{{0,{NEARBY}}}[ぁ-ヺ]")
_ANNOUNCES = re.compile(
    r"(?:[我他她名]叫|名字[是叫]|(?:姓名|[收寄发][件货款]人|联系人|持卡人|负责人|申请人|乘机人|户名)[是为:：] ?)\Z"
)
_SUGGESTS = re.compile(
    r"(?:我是|这是|客户|顾客|用户|乘客|旅客|患者|员工|同事|朋友|经理|医生|[件货系]人|姓名|名字|联系|通知|告诉|转告|感谢"
    r"|谢谢|[你您]好|敬的|[给找叫])[:：,，]? ?\Z"
)
_SURNAME_ONLY = re.compile(r"[我他她贵]姓\Z")
_TITLE = re.compile(
    "先生|女士|小姐|太太|经理|老师|医生|教授|律师|主任|师傅|同学|老板|阿姨|总(?![是共计额数结体部和量价])"
)


def find(text: str) -> Iterator[Span]:
    simplified = load_east_asian_lexicon().simplified
    for clause in _CLAUSE.finditer(text):
        first = max(0, clause.start() - NEARBY)
        is_japanese = _KANA_BEFORE.search(text, first, clause.start()) or _KANA_AFTER.match(text, clause.end())
        if not is_japanese:
            simple = "".join([simplified.get(character, character) for character in text[first : clause.end()]])
            for start, end, prior in _names(simple, clause.start() - first):
                yield Span(first + start, first + end, Entity.PERSON, guessed=prior != ANNOUNCED)


def _names(text: str, first: int) -> Iterator[tuple[int, int, float]]:
    """The names on the cheapest path through `text[first:]`, each with its prior cost."""
    lexicon = load_east_asian_lexicon()
    best = [0.0] * (first + 1) + [math.inf] * (len(text) - first)
    steps: dict[int, tuple[int, float | None]] = {}
    for start in range(first, len(text)):
        for end in range(start + 1, min(start + LONGEST_WORD, len(text)) + 1):
            cost = lexicon.words.get(text[start:end], UNLISTED if end == start + 1 else math.inf)
            if best[start] + cost < best[end]:
                best[end], steps[end] = best[start] + cost, (start, None)
        for surname in {text[start], text[start : start + 2]} & lexicon.surnames.keys():
            for end, spelling, prior in _candidates(text, start, surname):
                if best[start] + spelling + prior < best[end]:
                    best[end], steps[end] = best[start] + spelling + prior, (start, prior)
    end = len(text)
    while end > first:
        start, as_name = steps[end]
        if as_name is not None:
            yield start, end, as_name
        end = start


def _candidates(text: str, start: int, surname: str) -> Iterator[tuple[int, float, float]]:
    """Where a name that starts here could end, the cost of its characters, and its prior cost."""
    lexicon = load_east_asian_lexicon()
    before, middle = text[max(0, start - NEARBY) : start], start + len(surname)
    prior = ANNOUNCED if _ANNOUNCES.search(before) else LIKELY if _SUGGESTS.search(before) else UNEXPECTED
    for end in range(middle, min(middle + 2, len(text)) + 1):
        given = [lexicon.given.get(character, UNLISTED) for character in text[middle:end]]
        cost = lexicon.surnames[surname] + GIVEN_LENGTH[len(given)] + sum(given)
        if _TITLE.match(text, end):
            yield end, cost, min(prior, LIKELY)
        elif given:
            yield end, cost, prior
        elif _SURNAME_ONLY.search(before):
            yield end, cost, ANNOUNCED
