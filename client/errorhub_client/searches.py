"""The part of `Client` that searches, and saves searches."""

from collections.abc import Iterator
from typing import cast

from errorhub_client.connection import Connection, as_id, given
from errorhub_client.shapes import Json, JsonObject, Retrieval, SavedSearch


class SearchRoutes(Connection):
    def retrieve(
        self,
        text: str | None = None,
        *,
        trajectory: Json = None,
        incident: str | None = None,
        k: int = 10,
        min_score: float | None = None,
        filters: JsonObject | None = None,
        lessons: bool | None = None,
        min_lesson_score: float | None = None,
        context_tokens: int | None = None,
        query: str | None = None,
        saved: str | None = None,
        offset: int | None = None,
        facets: bool | None = None,
        collapse: bool | None = None,
    ) -> Retrieval:
        """Past failures like a text, a trajectory or an incident, and the lessons about its fault.

        `query` is a text with "quoted phrases" and field:value filters, and `saved` is a saved search's id.
        """
        body = given(text=text, trajectory=trajectory, incident=incident, k=k, min_score=min_score, filters=filters)
        body |= given(query=query, saved=saved, offset=offset, facets=facets, collapse=collapse)
        body |= given(lessons=lessons, min_lesson_score=min_lesson_score, context_tokens=context_tokens)
        return cast(Retrieval, self.request("POST", "retrieve", body))

    def searches(self) -> Iterator[SavedSearch]:
        """Those that have a name, newest first."""
        return self._pages("searches")

    def save_search(
        self, query: str, *, name: str = "", is_text: bool = False, filters: JsonObject | None = None
    ) -> SavedSearch:
        """It is stored redacted, for your team. Without a name it is only a link."""
        body = given(query=query, name=name, is_text=is_text, filters=filters)
        return cast(SavedSearch, self.request("POST", "searches", body))

    def delete_search(self, saved: str) -> None:
        self.request("DELETE", f"searches/{as_id(saved)}")
