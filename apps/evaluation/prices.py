"""What tokens will cost, from the list that litellm ships. It is read as a file, as the import takes 250 MB."""

import functools
import json
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

PRICE_LIST = "litellm/model_prices_and_context_window_backup.json"


class Price(NamedTuple):
    """US dollars for one token."""

    prompt: float
    reply: float


@functools.cache
def of_model(model: str) -> Price | None:
    listed = json.loads(Path(str(metadata.distribution("litellm").locate_file(PRICE_LIST))).read_bytes())
    provider, _, bare_name = model.partition("/")
    entry = listed.get(model) or listed.get(bare_name, {})
    if model not in listed and not entry.get("litellm_provider", "").startswith(provider):
        return None
    price = Price(entry.get("input_cost_per_token") or 0, entry.get("output_cost_per_token") or 0)
    return price if any(price) else None
