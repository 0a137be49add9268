"""The part of `Client` that is about lessons. `retrieve` finds them."""

from collections.abc import Sequence
from typing import cast

from errorhub_client.connection import Connection, as_id, given
from errorhub_client.shapes import Lesson, Pitfalls


class LessonRoutes(Connection):
    def lesson(self, lesson: str) -> Lesson:
        """By its id, or that of any incident which it merges."""
        return cast(Lesson, self.request("GET", f"lessons/{as_id(lesson)}"))

    def mark_lesson(self, lesson: str, *, helpful: bool) -> Lesson:
        """It replaces your earlier mark, and counts in your team's rankings."""
        return cast(Lesson, self.request("PUT", f"lessons/{as_id(lesson)}/mark", {"helpful": helpful}))

    def unmark_lesson(self, lesson: str) -> None:
        self.request("DELETE", f"lessons/{as_id(lesson)}/mark")

    def pitfalls(
        self,
        task: str | None = None,
        *,
        tools: Sequence[str] = (),
        project: str | None = None,
        shared: bool = False,
        k: int | None = None,
        context_tokens: int | None = None,
    ) -> Pitfalls:
        """What went wrong in like tasks and with these tools. Its `context` is for the agent's prompt."""
        if isinstance(tools, str):
            raise TypeError("`tools` must be a list of names.")
        query = given(task=task, tools=list(tools), project=project, shared=shared, k=k, context_tokens=context_tokens)
        return cast(Pitfalls, self.request("POST", "pitfalls", query))
