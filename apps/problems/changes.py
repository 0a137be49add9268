"""A change that a person asks for, on the pages and in the API alike."""

from datetime import datetime
from typing import Annotated, Literal, Self

from django.utils import timezone
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from apps.incidents.drafts import Strict
from apps.incidents.shapes import Time
from apps.problems.links import Link
from apps.runs import tags

TITLE_LENGTH = 200
MAX_AT_ONCE = 100


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _in_the_future(time: datetime) -> datetime:
    if time <= timezone.now():
        raise ValueError("must lie in the future")
    return time


Future = Annotated[Time, AfterValidator(_in_the_future)]
Title = Annotated[str, StringConstraints(max_length=TITLE_LENGTH), AfterValidator(_on_one_line)]
Release = Annotated[str, StringConstraints(max_length=tags.VALUE_LENGTH), AfterValidator(_on_one_line)]


class Change(Strict):
    state: Literal["open", "resolved", "ignored"] | None = None
    fix: str | None = Field(None, description="The id of the fix that resolved it.")
    release: Release | None = Field(None, description="It is resolved in this release. Without one, from now.")
    until: Future | None = Field(None, description="It is ignored until this date or time.")
    until_it_grows: bool = Field(False, description="It is ignored until a week has twice the runs, and ten more.")
    title: Title | None = Field(None, description="An empty one gives the hub's title back.")
    assignee: str | None = Field(
        None, max_length=254, description="A member's address, or `me`. An empty one is nobody."
    )
    ticket: Link | None = Field(None, description="A link to its ticket. An empty one takes that away.")

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if (self.state, self.title, self.assignee, self.ticket) == (None,) * 4:
            raise ValueError("must have a state or a title, an assignee or a ticket")
        if self.release and self.state != "resolved":
            raise ValueError("can have a release only with the state resolved")
        if (self.until or self.until_it_grows) and self.state != "ignored":
            raise ValueError("can have until or until_it_grows only with the state ignored")
        return self
