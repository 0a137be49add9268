"""The tools that a model was offered. A run keeps them so that one of its prompts can be sent again."""

from collections.abc import Iterable

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose

FIELD = "tool_definitions"  # of the run's metadata

# Every run of an agent repeats them, and each is redacted.
MAX_CHARACTERS = 50_000

SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")


def as_metadata(offers: Iterable[Json]) -> JsonObject:
    """Each offer is a list of tools in any provider's form. The first definition of a name holds."""
    found: dict[str, JsonObject] = {}
    for offer in offers:
        for tool in map(_unwrapped, loose.listed(embedded(offer))):
            if name := loose.label(tool, "name"):
                about = {
                    "description": loose.label(tool, "description"),
                    "parameters": loose.mapping(loose.first(tool, *SCHEMA_KEYS)),
                }
                found.setdefault(name, {"tool": name, **loose.without(about)})
    kept = list(found.values())
    return {FIELD: kept} if kept and len(as_text(kept)) <= MAX_CHARACTERS else {}


def _unwrapped(item: Json) -> JsonObject:
    tool = loose.mapping(item)
    for wrapper in ("tool", "json_schema", "function"):  # OpenInference's two, then OpenAI's
        tool = loose.mapping(tool.get(wrapper)) or tool
    return tool
