"""Saving a search for the team, and deleting it."""

from functools import partial

from django.db import transaction

from apps.core import limits, locks
from apps.core.errors import Conflict, Invalid
from apps.incidents import policies, privacy
from apps.retrieval import saved_searches
from apps.retrieval.models import SavedSearch
from apps.retrieval.query import syntax
from apps.retrieval.saved_searches import SearchDraft
from apps.teams.access import Actor
from apps.teams.rights import Right


@transaction.atomic
def save_search(actor: Actor, draft: SearchDraft) -> SavedSearch:
    """The fields in its query become filters."""
    actor.require(Right.WRITE)
    query, filters, team = draft.query.strip(), draft.filters, actor.team
    if not draft.is_text:
        query, filters = syntax.without_fields(query), syntax.read(query).added_to(filters, team)
    filters.incidents(team)  # which refuses a project's name of the wrong form
    saved = SavedSearch(team=team, author=actor.name, query=query, is_text=draft.is_text)
    saved.name, saved.filters = " ".join(draft.name.split()), filters.as_parameters()
    if not (saved.query or saved.filters):
        raise Invalid("There is nothing to save. Search for something, or choose a filter.")
    policies.lock_team_terms(team, shared=True)
    policy = privacy.policy_outside_projects(team, actor.only_project)
    saved_searches.rewrite(saved, partial(privacy.redact_once, policy=policy))

    locks.lock("saved searches", team.pk)
    if saved.name and team.searches.filter(name__iexact=saved.name).exists():
        raise Conflict("Your team has a saved search of that name. Choose another, or delete that one first.")
    if team.searches.count() >= limits.MAX_SAVED_SEARCHES:
        if not (oldest_link := team.searches.filter(name="").order_by("pk").first()):
            raise Conflict(f"Your team has reached the limit of {limits.MAX_SAVED_SEARCHES:,} saved searches.")
        oldest_link.delete()
    saved.save()
    return saved


@transaction.atomic
def delete_search(actor: Actor, saved: SavedSearch) -> None:
    actor.require(Right.WRITE)
    if actor.team.searches.filter(pk=saved.pk).delete()[0]:
        actor.record("search.deleted", saved.uid)
