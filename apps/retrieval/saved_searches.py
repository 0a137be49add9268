"""The text of a saved search, as the redactor reads and rewrites it."""

from collections.abc import Callable, Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from apps.core.validation import ShortText
from apps.incidents import policies
from apps.incidents.drafts import Strict
from apps.retrieval.models import SavedSearch
from apps.retrieval.query import syntax
from apps.retrieval.query.filters import TAGS, Filters
from apps.retrieval.query.syntax import Typed
from apps.teams.models import Team

MAX_NAME_LENGTH = 80

# The others hold only a date or one of the hub's words.
FREE_FILTERS = {"project", "framework", "agent", "category", *TAGS}

Change = Callable[[Sequence[BaseModel]], object]


class SearchDraft(Strict):
    name: str = Field("", max_length=MAX_NAME_LENGTH, description="Without one it is only a link, and is in no list.")
    query: Annotated[str, ShortText] = ""
    is_text: bool = Field(False, description="Quotes and colons in `query` mean nothing, as in a pasted error.")
    filters: Filters = Filters()


class _Wording(BaseModel):
    """Under a field called `name`, the redactor would take the text for a person's."""

    summary: str
    text: str
    values: list[str]


def rewrite(saved: SavedSearch, change: Change) -> bool:
    """In the row, which is not saved. Returns whether it changed."""
    before = (saved.name, saved.query, saved.filters)
    free = {name: value for name, value in saved.filters.items() if name in FREE_FILTERS}
    change([wording := _Wording(summary=saved.name, text=saved.query, values=list(free.values()))])
    saved.name, saved.query = wording.summary, wording.text
    saved.filters = saved.filters | dict(zip(free, wording.values, strict=True))
    return (saved.name, saved.query, saved.filters) != before


def rewrite_all(team: Team, change: Change) -> None:
    policies.lock_team_terms(team, shared=True)  # first, as whatever else locks these rows does
    for saved in team.searches.select_for_update().order_by("pk"):
        if rewrite(saved, change):
            saved.save()


def typed(saved: SavedSearch) -> Typed:
    return Typed(saved.query) if saved.is_text else syntax.read(saved.query)
