"""The words around a match. Trying a rule only where one of its cue words stands costs far less than its pattern."""

from collections.abc import Iterable, Iterator

from ahocorasick_rs import AhoCorasick


class Cues:
    def __init__(self, rules: Iterable[str]) -> None:
        """Each rule's cues are in lower case, and separated by |."""
        cues = [(cue, index) for index, rule in enumerate(rules) for cue in rule.split("|")]
        self._rules = [index for _, index in cues]
        self._search = AhoCorasick([cue for cue, _ in cues])

    def find(self, folded: str) -> Iterator[tuple[int, int]]:
        """The index of the rule and the start of the cue, for every cue in the text."""
        for cue, start, _ in self._search.find_matches_as_indexes(folded, overlapping=True):
            yield self._rules[cue], start


def before(text: str, index: int, length: int) -> str:
    return text[max(0, index - length) : index].rpartition("\0")[2]


def after(text: str, index: int, length: int) -> str:
    return text[index : index + length].partition("\0")[0]
