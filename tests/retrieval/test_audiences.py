import itertools

from apps.incidents.models import Diagnosis, Incident
from apps.retrieval.candidates import shortlist
from apps.retrieval.index import spaces
from apps.retrieval.query.parsing import parse
from apps.retrieval.query.scope import Scope
from apps.retrieval.scoring.ranking import rank
from tests.support.api import Api
from tests.support.runs import run

WORDS = ["pelican", "walrus", "ocelot", "gibbon"]


def test_the_index_shows_each_team_exactly_what_visible_to_does(ours, theirs):
    """Through a search's own queries, and before the results are read through `visible_to` again."""
    sent = run("The valve jammed.")
    incident = ours.upload(sent, "?visibility=hub")
    for word, (author, visibility) in zip(WORDS, itertools.product([ours, theirs], ["team", "hub"]), strict=True):
        author.post(f"incidents/{incident}/diagnoses", {"explanation": f"A {word} did it.", "visibility": visibility})
    pk, counts = Incident.objects.get().pk, []
    for visibility in ("hub", "team", "hub"):
        ours.call("PATCH", f"incidents/{incident}", {"visibility": visibility})
        for team in (ours.team, theirs.team, Api("initech/runs").team):
            scope, matched = Scope(team, spaces.serving()), set()
            visible = set(Diagnosis.objects.visible_to(team).values_list("pk", flat=True))
            for query in [*(f"A {word} did it." for word in WORDS), "The valve jammed."]:
                probe = parse(scope, query)
                assert shortlist.find(scope, probe) == ({pk} if visible else set())
                matched |= {scored.match.diagnosis for scored in rank(scope, probe, [pk])}
            assert matched == visible
            counts.append(len(visible))
    assert counts == [3, 3, 2, 3, 0, 0, 3, 3, 2]
