from django.shortcuts import get_object_or_404
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.core.addresses import absolute_url
from apps.retrieval.models import SavedSearch
from apps.retrieval.saved_searches import SearchDraft
from apps.usecases.searches import delete_search, save_search


class SavedSearchSerializer(serializers.ModelSerializer[SavedSearch]):
    id = serializers.CharField(source="uid")
    filters = serializers.DictField(child=serializers.CharField())
    url = serializers.SerializerMethodField()

    class Meta:
        model = SavedSearch
        fields = ["id", "name", "query", "is_text", "filters", "url", "author", "created_at"]

    def get_url(self, saved: SavedSearch) -> str:
        return absolute_url(self.context["request"], saved.get_absolute_url())


class Searches(Endpoint):
    @operation(SavedSearchSerializer, many=True, operation_id="searches_list")
    def get(self) -> object:
        """Your team's saved searches that have a name, newest first."""
        return self.page(self.actor.team.searches.exclude(name=""))

    @operation(SavedSearchSerializer, 201, request=SearchDraft)
    def post(self) -> object:
        """Store a search for your team, redacted. `POST retrieve` runs it."""
        return save_search(self.actor, self.body(SearchDraft))


class OneSearch(Endpoint):
    @operation(SavedSearchSerializer)
    def get(self, id: str) -> object:
        """One saved search or link."""
        return get_object_or_404(self.actor.team.searches, uid=id)

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete it. Its link stops working."""
        delete_search(self.actor, get_object_or_404(self.actor.team.searches, uid=id))
