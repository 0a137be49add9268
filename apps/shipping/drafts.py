from typing import Annotated

from pydantic import AfterValidator, Field

from apps.core.validation import not_empty
from apps.incidents.drafts import Strict
from apps.problems.changes import Release


class ShipmentDraft(Strict):
    release: Annotated[Release, AfterValidator(not_empty)] = Field(
        description="The first that has the fix, as runs name it. It need not have run yet."
    )
    problem: str | None = Field(None, description="One of your team's. By default, that of the fix's incident.")
