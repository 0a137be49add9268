from typing import Any

from pydantic import Field

from apps.incidents.drafts import Strict, Words


class FixDraft(Strict):
    summary: Words
    change: Any = Field(None, description="The change itself: a diff, a prompt, or any JSON. The hub never runs it.")
