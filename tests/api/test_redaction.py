import json
import re

import pytest
from django.apps import apps

from apps.core import limits
from apps.incidents.models import Incident
from apps.redaction.names.tagger import Tagger
from apps.teams.models import AuditEvent
from apps.usecases import reredaction
from apps.usecases.redaction import redact_project
from tests.support.api import Api, run_jobs
from tests.support.runs import fake_key, finding, report, run, trajectory, zipped

# No rule knows this word, so it slips through.
SLIPPED = "quillfeather"


def tables():
    """But for the two that count a request."""
    models = [model for model in apps.get_models() if model.__name__ not in ("Traffic", "Token")]
    return {model.__name__: list(model._base_manager.values()) for model in models}


def set_policy(api, **change):
    return api.call("PATCH", "redaction/policy", change)


def first_output(api, incident):
    return api.listed(f"incidents/{incident}/steps")[0]["output"]


def test_what_was_hidden_is_counted_by_type_on_the_upload_and_the_incident(ours):
    upload = ours.ingest(run(f"{fake_key(1)} {fake_key(2)} {fake_key(1)}", "write to ana@example.org"))
    assert upload["redactions"] == {"EMAIL": 1, "SECRET": 2}
    assert ours.get(f"incidents/{upload['incidents'][0]}")["redactions"] == upload["redactions"]


def test_a_value_has_one_placeholder_in_an_incident_and_another_in_the_next(ours):
    first, second = (first_output(ours, ours.upload(run(f"{fake_key()} {fake_key()}", name))).split() for name in "ab")
    assert first[0] == first[1] != second[0]


def test_a_preview_shows_the_redacted_runs_and_stores_nothing(ours):
    before = tables()
    shown = ours.post("redaction/preview", run(f"used {fake_key()}", report=report(f"It sent {fake_key()}")))
    [bundle] = shown["bundles"]
    placeholder = bundle["trajectory"]["events"][0]["output"].removeprefix("used ")
    assert re.fullmatch("<SECRET_[0-9a-f]{6}>", placeholder)
    assert bundle["diagnoses"][0]["explanation"] == f"It sent {placeholder}"
    assert shown["redactions"] == {"SECRET": 1}
    assert tables() == before


def test_a_preview_past_its_limit_is_refused(ours, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PREVIEW_KB", 1)
    assert "limit of 1 KB" in ours.send("POST", "redaction/preview", run("x" * 2000)).json()["detail"]


def test_a_projects_profile_and_terms_apply_to_its_uploads_alone(ours):
    text = f"{SLIPPED} mailed help@acme.example and ana@example.org"
    policy = set_policy(ours, allow=["help@acme.example"], deny=[SLIPPED])
    assert (
        policy
        == ours.get("redaction/policy")
        == {"profile": "standard", "allow": ["help@acme.example"], "deny_count": 1}
    )
    assert re.fullmatch(
        r"<HIDDEN_\w+> mailed help@acme.example and <EMAIL_\w+>", first_output(ours, ours.upload(run(text)))
    )
    assert SLIPPED not in str(tables())

    other = Api("acme/other")
    set_policy(other, profile="secrets")
    assert first_output(other, other.upload(run(text))) == text


def test_a_change_keeps_the_rest_of_the_policy(ours):
    set_policy(ours, deny=[SLIPPED])
    assert set_policy(ours, profile="strict") == {"profile": "strict", "allow": [], "deny_count": 1}
    assert set_policy(ours, deny=[]) == {"profile": "strict", "allow": [], "deny_count": 0}


def test_the_strict_profile_is_refused_while_its_model_is_missing(ours, settings):
    settings.NAME_TRANSFORMER = "nobody/no-model"
    assert "download --strict" in ours.send("PATCH", "redaction/policy", {"profile": "strict"}).json()["detail"]


@pytest.fixture
def leaky(ours, theirs):
    """A shared incident with the word in every place that can hold text."""
    event = dict.fromkeys(["event_id", "agent_name", "output", "error"], f"the {SLIPPED.title()} build")
    event |= {"input": json.dumps({"name": SLIPPED}), "metadata": {SLIPPED: 1}}
    findings = [finding(step_index=0, evidence=[SLIPPED])]
    files = {
        "manifest.json": {"bundle_id": f"run-{SLIPPED}", "notes": SLIPPED},
        "trajectory.json": trajectory(event, "then it stalled", goal=f"Ship {SLIPPED}.", trace_id=f"{SLIPPED}-1"),
        "report.json": report(f"It named {SLIPPED}.", findings=findings, suggestions=[f"Rename {SLIPPED}."]),
        f"artifacts/{SLIPPED}.log": SLIPPED.encode(),
    }
    incident = ours.upload(zipped(files), "?visibility=hub&confirmed=true")
    theirs.post(f"incidents/{incident}/diagnoses", {"explanation": f"We saw {SLIPPED} too."})
    theirs.post(f"incidents/{incident}/fixes", {"summary": "Ours.", "change": {"drop": SLIPPED}})
    return incident


def test_hidden_text_leaves_every_table_index_and_export(ours, theirs, leaky):
    assert ours.found(text=SLIPPED) == [leaky]
    revision = ours.get("/hf/api/datasets/acme/runs/revision/main")
    assert ours.post(f"incidents/{leaky}/hide", {"text": SLIPPED}) == {"found": True}

    assert SLIPPED not in str(tables()).lower()
    assert ours.found(text=SLIPPED) == theirs.found(text=SLIPPED) == []
    assert ours.get("/hf/api/datasets/acme/runs/revision/main") != revision
    incident = ours.get(f"incidents/{leaky}")
    assert re.fullmatch(r"Ship <HIDDEN_\w+>\.", incident["title"])
    assert (incident["redactions"]["HIDDEN"], incident["diagnosis"]["state"]) == (1, "confirmed")
    assert ours.found(text="then it stalled") == [leaky]
    assert AuditEvent.objects.get(action="incident.text_hidden").target == leaky


def test_hidden_text_does_not_come_back_with_later_text_or_an_older_export(ours, leaky):
    older = ours.bundle(leaky)
    ours.post(f"incidents/{leaky}/hide", {"text": SLIPPED})
    ours.post(f"incidents/{leaky}/fixes", {"summary": f"Never say {SLIPPED}."})
    assert ours.upload(older) == ours.upload(ours.bundle(leaky)) == leaky
    assert SLIPPED not in str(tables()).lower()


def test_hiding_everywhere_covers_the_projects_other_and_future_incidents(ours, leaky):
    named_here = ours.upload(run(f"{SLIPPED} again"))
    ours.post(f"incidents/{named_here}/hide", {"text": SLIPPED, "everywhere": True})
    run_jobs()
    ours.upload(run(f"{SLIPPED} tomorrow"))
    assert SLIPPED not in str(tables()).lower()


def test_hiding_tells_nothing_of_another_teams_private_text(ours, theirs, leaky):
    theirs.post(f"incidents/{leaky}/diagnoses", {"explanation": "Our client is zanzibar."})
    assert ours.post(f"incidents/{leaky}/hide", {"text": "zanzibar"}) == {"found": False}


def test_a_deny_term_is_not_revealed_to_a_team_that_guessed_it(ours, theirs, leaky):
    guess = theirs.post(f"incidents/{leaky}/diagnoses", {"explanation": "is it zanzibar or timbuktu?"})
    set_policy(ours, deny=["zanzibar"])
    redact_project(ours.actor, ours.project)
    run_jobs()
    assert theirs.get(f"diagnoses/{guess['id']}") == guess


def test_only_the_incidents_team_hides_and_never_a_single_letter(ours, theirs, leaky):
    assert theirs.send("POST", f"incidents/{leaky}/hide", {"text": SLIPPED}).status_code == 403
    assert ours.send("POST", f"incidents/{leaky}/hide", {"text": " e "}).status_code == 422


def test_redacting_again_applies_todays_rules_and_keeps_the_old_placeholders(ours, monkeypatch):
    set_policy(ours, profile="secrets")
    incident = ours.upload(run(f"{fake_key()} of ana@example.org", report=report("It mailed ana@example.org")))
    secret = first_output(ours, incident).split()[0]
    set_policy(ours, profile="standard")
    monkeypatch.setattr(reredaction, "RULES_VERSION", 99)

    assert redact_project(ours.actor, ours.project) == 1
    run_jobs()
    assert re.fullmatch(rf"{secret} of <EMAIL_\w+>", first_output(ours, incident))
    assert "ana@example.org" not in str(tables())
    assert Incident.objects.get().rules_version == 99
    assert AuditEvent.objects.get(action="project.redacted_again").details["incidents"] == 1


def test_redacting_again_under_the_same_rules_changes_nothing(ours):
    sent = run({"output": {"first_name": "Marta", "password": "tr0ub4dor9x"}}, "Thanks, Marta!", report=report())
    incident = ours.upload(sent)
    before = ours.bundle(incident)
    redact_project(ours.actor, ours.project)
    run_jobs()
    assert ours.bundle(incident) == before


def test_a_name_model_that_breaks_in_mid_upload_holds_that_run_and_stores_none_of_it(ours, monkeypatch):
    working = Tagger.probabilities

    def breaking(self, tokens, described):
        if any("Okafor" in token for token in tokens):
            raise RuntimeError(tokens)
        return working(self, tokens, described)

    runs = [
        run(f"{SLIPPED} {name[0]}", f"Please ask {name} about it.")
        for name in ("Maria Lopez", "Chidi Okafor", "Tom Berg")
    ]
    with monkeypatch.context() as patch:
        patch.setattr(Tagger, "probabilities", breaking)
        upload = ours.ingest(runs)
        assert (
            ours.send(
                "POST", f"incidents/{upload['incidents'][0]}/fixes", {"summary": "Tell Chidi Okafor."}
            ).status_code
            == 503
        )
    assert (upload["status"], len(upload["incidents"])) == ("held", 2)
    assert "could not be redacted" in upload["warnings"][0]
    assert "Okafor" not in str(tables())
    assert f"{SLIPPED} C" not in str(tables())

    ours.post(f"uploads/{upload['id']}/retry")
    run_jobs()
    assert len(ours.get(f"uploads/{upload['id']}")["incidents"]) == 3
    assert "Okafor" not in str(tables())


def test_hiding_leaves_another_teams_private_text_alone_unless_they_could_have_quoted_it(ours, theirs, leaky):
    note = theirs.post(f"incidents/{leaky}/diagnoses", {"explanation": "is it zanzibar or timbuktu?"})
    ours.post(f"incidents/{leaky}/hide", {"text": "zanzibar"})
    assert theirs.get(f"diagnoses/{note['id']}") == note


def test_the_strict_profile_refuses_a_run_that_it_could_not_finish(ours):
    set_policy(ours, profile="strict")
    assert "limit of 1,024 KB" in ours.send("POST", "uploads", run("word " * 300_000)).json()["detail"]
    assert "limit of 32 KB" in ours.send("POST", "redaction/preview", run("word " * 10_000)).json()["detail"]
