"""A transformer's reading of names, for the strict profile. It is several hundred times slower than the tagger."""

import logging
import re
import threading
from collections.abc import Iterator
from pathlib import Path

from apps.redaction.names.lexicon import Trait, traits
from apps.redaction.normalize.words import WORD
from apps.redaction.spans import Entity, Span

THRESHOLD = 0.5
WINDOW, OVERLAP = 192, 32  # tokens; windows overlap so that a name at the edge of one is whole in the next
BATCH = 8

_LINE = re.compile(r"[^\n\0]+")
_PERSON_LABEL = re.compile(r"(?:[BIESLU]-)?PER(?:SON)?")


class TransformerNameFinder:
    def __init__(self, folder: Path) -> None:
        import torch  # these take seconds and 400 MB, and only the strict profile needs them
        from transformers import AutoModelForTokenClassification, AutoTokenizer

        torch.set_num_threads(1)  # a second would spin on the core that Postgres needs
        logging.getLogger("transformers").setLevel(logging.ERROR)  # or every worker reports the model's unused weights
        self._tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True)
        self._model = AutoModelForTokenClassification.from_pretrained(folder, local_files_only=True).eval()
        self._labels = [index for index, name in self._model.config.id2label.items() if _PERSON_LABEL.fullmatch(name)]
        if not self._labels:
            raise ValueError("the model has no label for people")
        self._tokenizing = threading.Lock()  # a fast tokenizer changes its own settings on every call

    def find(self, read: dict[str, list[tuple[int, int]]], text: str) -> Iterator[Span]:
        """`read` holds the names of each line seen so far in this redaction, so that none is read twice."""
        new: dict[str, list[tuple[int, int]]] = {line: [] for line in _LINE.findall(text) if line not in read}
        for line, start, end in self._names([line for line in new if _may_name_someone(line)]):
            new[line].append((start, end))
        read.update(new)
        for match in _LINE.finditer(text):
            for start, end in read[match[0]]:
                yield Span(match.start() + start, match.start() + end, Entity.PERSON, guessed=True)

    def _names(self, lines: list[str]) -> Iterator[tuple[str, int, int]]:
        if not lines:
            return
        with self._tokenizing:
            windows = self._tokenizer(
                lines, truncation=True, max_length=WINDOW, stride=OVERLAP, return_overflowing_tokens=True
            )
        order = sorted(range(len(windows["input_ids"])), key=lambda index: len(windows["input_ids"][index]))
        for first in range(0, len(order), BATCH):  # windows of like length need little padding
            batch = order[first : first + BATCH]
            for index, chances in zip(batch, self._chances([windows["input_ids"][i] for i in batch]), strict=True):
                line = lines[windows["overflow_to_sample_mapping"][index]]
                for (start, end), chance in zip(windows.encodings[index].offsets, chances, strict=False):
                    # A word is judged by its first piece, as the model was trained.
                    starts_word = start < end and not line[start - 1 : start].isalpha()
                    word = WORD.match(line, start) if starts_word and chance >= THRESHOLD else None
                    if word and not traits(word[0]) & Trait.PRODUCT:
                        yield line, *word.span()

    def _chances(self, windows: list[list[int]]) -> list[list[float]]:
        import torch

        rows = [torch.tensor(window) for window in windows]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        mask = torch.nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
        with torch.inference_mode():
            scores = self._model(input_ids=ids, attention_mask=mask).logits
        chances: list[list[float]] = scores.softmax(-1)[..., self._labels].sum(-1).tolist()
        return chances


def _may_name_someone(line: str) -> bool:
    """Most lines of a run have no capital but on an everyday word, and are not worth the model's time."""
    return any(_may_be_name(word) for word in WORD.findall(line) if word.istitle() and len(word) > 1)


def _may_be_name(word: str) -> bool:
    known_as = traits(word)
    if known_as & (Trait.PRODUCT | Trait.FUNCTION_WORD):
        return False
    return bool(known_as & (Trait.GIVEN_NAME | Trait.SURNAME) or not known_as & Trait.ORDINARY)
