"""Why the hub holds a run to have failed."""

from pydantic import BaseModel


class Reason(BaseModel):
    position: int | None  # of the step, or None where it is about the whole run
    text: str  # one sentence
