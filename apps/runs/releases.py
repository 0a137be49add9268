"""The order of a project's releases."""

from contextlib import suppress
from datetime import datetime
from functools import cached_property, cmp_to_key

from django.db.models import Min
from packaging.version import InvalidVersion, Version

from apps.runs.models import Tally


class Releases:
    """Two version numbers go by their numbers. Other names, such as commits, go by when each was first seen."""

    def __init__(self, project_id: int) -> None:
        self.project_id = project_id

    @cached_property
    def _first_seen(self) -> dict[str, tuple[datetime, int]]:
        """The day, and within it the order of arrival."""
        days = Tally.objects.filter(project=self.project_id, grain=Tally.Grain.DAY, tags__values__has_key="release")
        found = days.values_list("tags__values", "tags").annotate(day=Min("start")).order_by("-day", "-tags")
        return {values["release"]: (day, tag_set) for values, tag_set, day in found}

    def can_place(self, release: str, beside: str) -> bool:
        return bool(_version(release) and _version(beside)) or release in self._first_seen

    def is_older(self, release: str, than: str) -> bool:
        """One that has not been seen yet is the newest."""
        if (one := _version(release)) and (other := _version(than)):
            return one < other
        seen = self._first_seen
        return release in seen and (than not in seen or seen[release] < seen[than])

    def in_order(self, releases: set[str]) -> list[str]:
        def compare(one: str, other: str) -> int:
            return self.is_older(other, one) - self.is_older(one, other)

        return sorted(sorted(releases), key=cmp_to_key(compare))

    @property
    def all(self) -> list[str]:
        """The oldest first."""
        return self.in_order(set(self._first_seen))


def _version(release: str) -> Version | None:
    """A commit's hash can be all digits, so a version needs a dot or a v."""
    with suppress(InvalidVersion):
        return Version(release) if "." in release or release.startswith("v") else None
    return None
