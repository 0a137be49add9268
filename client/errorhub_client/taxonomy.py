"""The part of `Client` that is about categories of cause."""

from collections.abc import Iterator
from typing import cast

from errorhub_client.connection import Connection, as_id
from errorhub_client.errors import HubError
from errorhub_client.shapes import Json, JsonObject


class TaxonomyRoutes(Connection):
    def categories(self) -> list[JsonObject]:
        return cast(list[JsonObject], self.request("GET", "categories")["results"])

    def category(self, category: str) -> JsonObject:
        return cast(JsonObject, self.request("GET", _path(category)))

    def category_members(self, category: str) -> Iterator[JsonObject]:
        """Each with its cause and why it is there, the most typical first."""
        return self._pages(f"{_path(category)}/members")

    def review_category(self, category: str, **fields: Json) -> JsonObject:
        """It takes `state`, `name`, `description`, `parent` and `merge_into`."""
        return cast(JsonObject, self.request("PATCH", _path(category), fields))

    def induce(self, *, llm: bool = True) -> JsonObject:
        """Has the hub propose categories, and waits for them."""
        done = self._follow(f"inductions/{self.request('POST', 'inductions', {'llm': llm})['id']}", None)
        if done["status"] == "failed":
            raise HubError(done["message"])
        return cast(JsonObject, done)

    def doubts(self) -> Iterator[JsonObject]:
        """Incidents that may belong to an accepted category."""
        return self._pages("doubts")

    def set_category(self, incident: str, category: str | None) -> JsonObject:
        return cast(JsonObject, self.request("PUT", f"incidents/{as_id(incident)}/category", {"category": category}))


def _path(category: str) -> str:
    """A seed's id has a dot in it."""
    return "categories/" + ".".join(map(as_id, category.rstrip("/").rpartition("/")[2].split(".")))
