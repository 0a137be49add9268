"""Problems that were grouped by request, through the migrations."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from apps.usecases.upgrades import catch_up
from tests.support.api import Api, run_all_jobs
from tests.support.problems import REQUESTS, counts, crash, false_refund, problem_of, state_of, talk

BEFORE = [("incidents", "0006_runs"), ("taxonomy", "0002_decision"), ("teams", "0005_runs")]
GONE = "a" * 16


@pytest.fixture
def upgraded(transactional_db):
    """The API, and the old problems' ids by name. Each but `merged` has one incident."""
    ours = Api("acme/runs")
    sent = {
        **{f"refund {number}": [false_refund(request)] for number, request in enumerate(REQUESTS)},
        "resolved": [crash(started_at=str(timezone.now() - timedelta(9)))],
        "came back": [crash()],
        "merged": [crash("OSError: the disk is full"), crash("ValueError: the date is odd")],
        "resolved answer": [talk("What is the capital of Peru?", answer="Cusco, high in the Andes.")],
        "answer": [talk("Name a prime above ninety.", answer="Ninety-one will do.")],
    }
    incidents = {name: ours.ingest(runs)["incidents"] for name, runs in sent.items()}
    call_command("migrate", "incidents", "0006", verbosity=0)
    model = MigrationExecutor(connection).loader.project_state(BEFORE).apps.get_model
    problems, ids, now = model("incidents", "Problem").objects, {}, timezone.now()
    earlier = list(problems.values_list("pk", flat=True))
    for name, uids in incidents.items():
        owners = {"team_id": ours.team.pk, "project_id": ours.project.pk}
        problem = problems.create(**owners, first_seen=now, last_seen=now, occurrences=len(uids))
        model("incidents", "Recurrence").objects.filter(incident__uid__in=uids).update(problem=problem)
        if name.startswith("resolved"):
            problems.filter(pk=problem.pk).update(state="resolved")
            when = now - timedelta(5 * (name == "resolved"))
            model("taxonomy", "Resolution").objects.create(problem=problem, author="ana", resolved_at=when)
        ids[name] = problem.uid
    problems.filter(pk__in=earlier).delete()
    ours.actor.record("problem.merged", ids["merged"], others=[GONE])
    call_command("migrate", verbosity=0)
    return ours, ids


def explain_all():
    catch_up()
    run_all_jobs()


def test_decisions_survive_and_nothing_moves_until_someone_asks(upgraded):
    ours, ids = upgraded
    assert ours.get(f"problems/{ids['answer']}")["title"] == "Name a prime above ninety."
    assert (ours.get("regrouping")["waiting"], ours.send("POST", "regrouping").status_code) == (10, 409)
    before = counts(ours)
    explain_all()
    assert counts(ours) == before
    assert "issue_refund" in ours.get(f"problems/{ids['refund 1']}")["title"]
    assert (state_of(ours, ids["resolved"]), ours.get(f"problems/{GONE}")["id"]) == ("resolved", ids["merged"])

    assert problem_of(ours, crash("ValueError: the date is odd")) == ids["merged"]
    assert (problem_of(ours, crash()), state_of(ours, ids["resolved"])) == (ids["resolved"], "regressed")
    assert problem_of(ours, talk("How deep is Lake Baikal?", answer="Nine metres.")) not in ids.values()
    again = talk("What is the capital of Peru, please?", answer="Cusco, high in the Andes.")
    assert problem_of(ours, again) == ids["resolved answer"]

    ours.call("DELETE", "regrouping")
    assert ours.get("regrouping")["problems"] == 0


def test_regrouping_does_what_its_preview_says_and_keeps_every_link(upgraded):
    ours, ids = upgraded
    explain_all()
    preview = ours.get("regrouping")
    assert (preview["problems"], preview["kept"], preview["waiting"]) == (6, 3, 0)
    groups = {(g["incidents"], g["problems"], g["joins"], g["regresses"]) for g in preview["groups"]}
    assert groups == {(4, 4, None, False), (1, 1, ids["resolved"], True), (1, 1, None, False)}

    assert ours.post("regrouping") == preview
    leads_to = {name: ours.get(f"problems/{uid}")["id"] for name, uid in ids.items()}
    [refunds] = {leads_to[f"refund {number}"] for number in range(4)}
    kept = {ids["resolved"]: 2, ids["merged"]: 2, ids["resolved answer"]: 1, ids["answer"]: 1}
    assert (counts(ours), leads_to["came back"]) == (kept | {refunds: 4}, ids["resolved"])
    assert (state_of(ours, ids["resolved"]), problem_of(ours, false_refund())) == ("regressed", refunds)
    assert ours.post("regrouping")["groups"] == []
