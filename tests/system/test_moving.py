"""From one hub to another."""

from agentdebug.hub import unpack_bundle

from errorhub_client import Client
from tests.support import exports
from tests.support.hub import Ehub, Hub, eventually
from tests.support.runs import report, run, trajectory
from tests.support.trials import CERTIFICATE, WORKS


def contents(hub):
    """All that a project holds, apart from the ids and times that a hub gives out."""
    bundles = [hub.bundle(incident["id"]) for incident in hub.incidents(project=hub.status()["project"])]
    for bundle in bundles:
        names = {diagnosis.pop("id"): diagnosis["explanation"] for diagnosis in bundle["diagnoses"]}
        for fix in bundle["fixes"]:
            fix["diagnosis"] = names.get(fix["diagnosis"])
    return sorted(([b[part] for part in ("trajectory", "diagnoses", "fixes")] for b in bundles), key=str)


def test_an_export_opens_in_agentdebugx_and_imports_whole_into_another_hub(ehub, hub, token, tmp_path):
    here = Client(hub.url, token)
    incident = ehub.push(run("Mailed ana@example.com.", report=report(suggestions=["Ask first."])), "--confirmed")
    here.add_diagnosis(incident, "It was the prompt.", state="rejected")
    fix = here.add_fix(incident, "Reword the prompt.", {"prompt": "Be careful."})
    assert here.add_experiment(fix["id"], **WORKS, anchor=0, certificate=CERTIFICATE)["verdict"] == "verified"
    ehub.push(exports.who_and_when())
    ehub.push(exports.langfuse())

    ehub("export", "folder")
    ehub("export", "all.jsonl")
    opened = [unpack_bundle(folder) for folder in (tmp_path / "folder").iterdir()]
    assert sorted((len(b.trajectory.events), bool(b.report)) for b in opened) == [(1, True), (4, True), (5, False)]
    assert ehub("pull", incident, "--into", "folder").stdout.strip() == f"folder/bundle_{incident}"

    with Hub() as other:
        other.start()
        for number, source in enumerate(["folder", "all.jsonl"]):
            new_token = other.output("token", f"moved/copy{number}")
            Ehub(other, new_token, tmp_path)("push", source)
            assert contents(Client(other.url, new_token)) == contents(here)


def runs_of(hub):
    """Apart from the ids that a hub gives out, and whose word an outcome was."""
    kept = ("happened_at", "outcome", "expected", "step_count", "input_tokens", "cost", "title")
    rows = ([*(run[key] for key in kept), run["tags"] | {"user": "user" in run["tags"]}] for run in hub.runs())
    return sorted(rows, key=str), hub.rates(), sorted(i["occurrences"] for i in hub.incidents(project=project_of(hub)))


def unscored(hub):
    """Once the background work is done, which groups failed runs anew and scores unknown ones again."""
    eventually(lambda: not hub.status()["pending_jobs"])
    return [run | {"probability": None, "reasons": []} for run in hub.runs()]


def project_of(hub):
    return hub.status()["project"]


def test_an_export_of_runs_gives_the_same_rates_elsewhere_and_adds_nothing_at_home(ehub, hub, token, project):
    here = Client(hub.url, token)
    facts = {"metadata": {"usage": {"input_tokens": 70, "cost": 0.5}}}
    for outcome in ("passed", "failed", "unknown"):
        bundles = [
            {"trajectory": trajectory(f"Plain, and {outcome}.", trace_id=outcome, **facts), "expected": {"sum": 4}},
            {"trajectory": trajectory(f"No id, for ana@example.com, and {outcome}.", trace_id=None)},
            {"trajectory": trajectory(f"Its id is hidden, and it is {outcome}.", trace_id=f"{outcome}@example.com")},
            *(
                {"trajectory": trajectory(f"Twice {outcome}.", trace_id=None, started_at=f"2020-01-0{n}T00:00:00Z")}
                for n in (1, 2)
            ),
        ]
        here.push(bundles, outcome=outcome, tags={"release": outcome[0], "user": "ana"})
    [incident, _] = here.push([trajectory("Shared steps.", trace_id=name) for name in ("first", "second")])["incidents"]
    here.add_diagnosis(incident, "It guessed.")
    here.add_outcome("passed", trace_id="first")
    here.add_outcome("failed", trace_id="passed", source="person", reason="Wrong after all.")
    before = unscored(here)

    assert "and 17 runs" in ehub("export", "folder", "--runs").stderr
    assert len(ehub.json("export", "all.jsonl", "--runs")["runs"]) == 17
    ehub("export", "later.jsonl", "--runs", "--since", "2999-01-01", code=3)
    assert "own team's" in ehub("export", "theirs.jsonl", "--runs", "--project", "acme/runs", code=1).stderr
    for number, source in enumerate(["folder", "all.jsonl"]):
        new_token = hub.output("token", f"other{number}{project}")
        for _ in range(2):
            Ehub(hub, new_token, ehub.folder)("push", source)
            assert runs_of(there := Client(hub.url, new_token)) == runs_of(here)
        assert [d["explanation"] for d in there.diagnoses(next(there.runs(trace_id="second"))["incident"])].count(
            "It guessed."
        ) == 1
        ehub("push", source)
        assert unscored(here) == before

    ehub("export", "incidents.jsonl")
    ehub("push", "incidents.jsonl")
    assert [(run["id"], run["outcome"]) for run in here.runs()] == [(run["id"], run["outcome"]) for run in before]
