"""Names in Japanese and Korean, where an introduction, a label or an honorific marks them."""

import re
from collections.abc import Iterator

from apps.redaction.names.east_asian_lexicon import HAN, load_east_asian_lexicon
from apps.redaction.spans import Entity, Span

_KANJI = f"[{HAN}々]"
_KATAKANA = "[ァ-ヺ][ァ-ヺー・]{1,15}+"
_JAPANESE = (
    rf"(?:{_KANJI}{{1,6}}(?:[ \u3000]{_KANJI}{{1,3}}|[ \u3000]?{_KATAKANA}"
    rf"|[ \u3000]?(?![はがのをにともでへ])[ぁ-ん]{{2,3}}?(?=です|と申|さん|様|[^ぁ-ん]|\Z))??|{_KATAKANA})"
)
_HONOURED = re.compile(
    rf"(?<![おご])(?<!{_KANJI})(?P<name>{_JAPANESE}) ?"
    r"(?:(?P<sure>と申します|さん|ちゃん)"
    r"|さま(?!ざま)|(?<![仕同模多異一])様(?![々子式相])|くん|[氏殿君](?![名下])|先生|[部課社]長)"
)
_INTRODUCED = re.compile(
    r"(?:(?P<sure>(?:私|僕|わたし)の名前は|(?:氏名|お名前|宛名|担当者名?)[:：])|(?:名前|氏名)[は:：]|私は|担当の)"
    rf"[ \u3000、]?(?P<name>{_JAPANESE})(?=です|と[申言い]|(?![ \u3000]?\w))"
)
_ROLE = re.compile(r"[者員客屋主社店士師生長手皆奥神王様供娘嫁婦患]\Z|^(?:息子|大家|旦那|沢山)\Z|[ーフ]\Z")

_KOREAN = re.compile(
    r"(?:(?P<sure>(?:[제내] 이름은|성함은|(?:성명|성함|예금주|수령인|받는 ?분) ?[:：]))|이름(?:은| ?[:：])|저는) ?"
    r"(?P<introduced>[가-힣]{2,4}?)(?=입니다|이에요|예요|이고|이며|인데|이?라고|이?야|(?![가-힣]))"
    r"|(?<![가-힣])(?P<honoured>[가-힣]{3}(?= ?(?:(?:고객|선생|회원|기사|대리|[과부팀사]장)?님|씨))"
    r"|[김박최](?= ?(?:선생|대리|[과부팀사]장)님))"  # most other surnames are also words
)


def find(text: str) -> Iterator[Span]:
    for pattern in (_HONOURED, _INTRODUCED):
        for match in pattern.finditer(text):
            start, end = match.span("name")
            if (offset := _surname_offset(match["name"])) is not None:
                yield Span(start + offset, end, Entity.PERSON)
            elif match["sure"] and end - start > 1 and not _ROLE.search(match["name"]):
                yield Span(start, end, Entity.PERSON, guessed=True)
    for match in _KOREAN.finditer(text):
        group = "introduced" if match["introduced"] else "honoured"
        if _is_korean_name(match[group], is_sure=bool(match["sure"])):
            yield Span(*match.span(group), Entity.PERSON)


def _surname_offset(words: str) -> int | None:
    """Where a listed surname starts, since another word may touch it: 本日田中."""
    surnames = load_east_asian_lexicon().japanese_surnames
    if _ROLE.search(words) and (len(words) == 1 or words not in surnames):
        return None
    for offset in range(len(words) - 1):
        if words[offset : offset + 2] in surnames or words[offset : offset + 3] in surnames:
            return offset
    return 0 if words.split()[0] in surnames else None


def _is_korean_name(word: str, *, is_sure: bool) -> bool:
    lexicon = load_east_asian_lexicon()
    if word in lexicon.korean_words or word[0] not in lexicon.korean_surnames:
        return False
    return is_sure or len(word) == 1 or (len(word) == 3 and lexicon.korean_given.issuperset(word[1:]))
