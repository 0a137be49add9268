import secrets

from django.core.management import call_command
from django.db import connection

from apps.retrieval.models import CauseSketch, Sketch
from apps.teams.models import Project, Token
from apps.usecases.projects import delete_project
from tests.support.api import Api, run_all_jobs
from tests.support.runs import report, run


def test_every_change_to_a_model_has_its_migration(db, capsys):
    call_command("makemigrations", check=True, dry_run=True)
    assert "No changes detected" in capsys.readouterr().out


def test_an_index_with_runs_and_causes_in_one_table_answers_the_same_after_migrating(transactional_db):
    ours = Api("acme/runs")
    incident = ours.upload(run("Paid 30.", goal="Book a flight.", report=report("It invented the exchange rate.")))
    queries = [{"text": "fabricated a currency conversion"}, {"text": "reserve a plane ticket"}]
    before = [ours.post("retrieve", query) for query in queries]
    assert [reply["results"][0]["incident"] for reply in before] == [incident, incident]

    call_command("migrate", "retrieval", "0002", verbosity=0)
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*), count(task) FROM retrieval_sketch")
        assert cursor.fetchone() == (2, 1)
    call_command("migrate", verbosity=0)

    assert (Sketch.objects.count(), CauseSketch.objects.count()) == (1, 1)
    assert [ours.post("retrieve", query) for query in queries] == before


def test_old_tokens_keep_their_rights_and_lose_the_secrets_in_their_names(transactional_db):
    ours, doomed = Api("acme/runs"), Api("acme/doomed")
    Token.objects.update(name=f"ci ghp_{secrets.token_hex(18)}")
    delete_project(doomed.actor, doomed.project)
    call_command("migrate", "teams", "0003", verbosity=0)
    call_command("migrate", verbosity=0)

    assert Project.objects.exclude(deleted_at=None).get() == doomed.project
    assert ours.call("PATCH", "redaction/policy", {"profile": "secrets"})["profile"] == "secrets"
    run_all_jobs()
    token = ours.get("status")["token"]
    assert (token["kind"], token["maker"], token["name"][:11]) == ("legacy", None, "ci <SECRET_")
