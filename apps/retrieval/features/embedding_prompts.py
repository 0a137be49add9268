"""The words that some embedding models were trained to find before a query, and before a document."""

import hashlib
import json
import re
from typing import NamedTuple

from apps.core import model_files


class Prompts(NamedTuple):
    query: str = ""
    document: str = ""


# These name their prompts only in their model cards.
BY_NAME = {
    r"\be5-(small|base|large)\b(?!-instruct)": Prompts("query: ", "passage: "),
    r"\bbge-(small|base|large)-en\b": Prompts("Represent this sentence for searching relevant passages: "),
}


def prompts_of(model: str) -> Prompts:
    """What the model's files declare comes first, under the names that sentence-transformers looks for."""
    path = model_files.locate(model) / "config_sentence_transformers.json"
    declared = (json.loads(path.read_bytes()).get("prompts") if path.exists() else None) or {}
    document = next(filter(None, map(declared.get, ("document", "passage", "corpus"))), "")
    if any(found := Prompts(declared.get("query") or "", document)):
        return found
    return next((prompts for name, prompts in BY_NAME.items() if re.search(name, model, re.IGNORECASE)), Prompts())


def fingerprint(model: str) -> str:
    """Changes whenever the model's vectors do. Without prompts, it is that of the weights."""
    weights, prompts = model_files.fingerprint(model), prompts_of(model)
    return hashlib.sha256(json.dumps([weights, *prompts]).encode()).hexdigest() if any(prompts) else weights
