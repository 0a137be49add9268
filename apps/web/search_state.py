"""All that the search page was asked, and the address that holds as much of it as an address may."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from django.http import QueryDict
from django.shortcuts import get_object_or_404
from django.urls import reverse
from pydantic import BaseModel, Field

from apps.retrieval.models import SavedSearch
from apps.retrieval.query import syntax
from apps.retrieval.query.filters import Filters
from apps.teams.models import Team
from apps.web import posts

# A few plain words make a link worth sharing. Anything else was pasted, and may hold what no URL should.
PLAIN_WORDS = re.compile(r"\"?(?:[^\W\d_]{1,16}(?:[ ,.?'\"-]+|$)){0,16}")
HTTP_STATUS = re.compile(r"\b[45]\d\d\b")  # one counts as a word


class Options(BaseModel):
    read: Literal["text", "typed"] | None = None  # without it, the hub tells a paste from what was typed
    every: bool = False  # incident, and not one for each problem
    page: int = Field(1, ge=1)
    saved: str | None = None


@dataclass(frozen=True)
class SearchState:
    query: str
    filters: Filters
    options: Options
    saved: SavedSearch | None = None

    @classmethod
    def of_form(cls, sent: QueryDict, team: Team) -> "SearchState":
        options = posts.form(sent, Options)
        if "was_q" in sent and posts.was_edited(sent, "q"):
            options = Options(every=options.every)
        state = cls(posts.text(sent, "q"), posts.form(sent, Filters), options)
        if options.saved:
            saved = get_object_or_404(team.searches, uid=options.saved)
            return replace(state, query=saved.query, saved=saved)
        if state.is_text:
            return state
        filters = syntax.read(state.query).added_to(state.filters, team)
        return replace(state, query=syntax.without_fields(state.query), filters=filters)

    @property
    def is_text(self) -> bool:
        if self.options.read:
            return self.options.read == "text"
        return self.saved.is_text if self.saved else not syntax.looks_typed(self.query)

    @property
    def has_syntax(self) -> bool:
        """Whether it makes a difference how it is read. Nobody types a long query, so that is not offered."""
        return len(self.query) <= syntax.MAX_TYPED_LENGTH and syntax.has_syntax(self.query)

    @property
    def is_in_address(self) -> bool:
        return bool(self.saved or PLAIN_WORDS.fullmatch(HTTP_STATUS.sub("status", self.query, count=1)))

    def address(self, page: int | None = None) -> str:
        """`pasted` lets a page that is opened from it say that the query is missing."""
        asked = {"q": self.query} if self.is_in_address else {"pasted": "1"}
        options = self.options.model_copy(update={"page": page or self.options.page}).model_dump(exclude_defaults=True)
        given = ({} if self.saved else asked) | options | self.filters.as_parameters()
        return reverse("search", query={name: "true" if v is True else v for name, v in given.items() if v})
