import json

import pytest
from agentdebug.hub.bundle import unpack_bundle

from tests.support.runs import finding, heuristic_report, png, report, run, trajectory, zipped


def opened_by_agentdebugx(bundle, folder):
    for part, content in bundle.items():
        if content is not None:
            (folder / f"{part}.json").write_text(json.dumps(content))
    return unpack_bundle(folder)


def test_values_keep_their_json_types_and_their_key_order(ours):
    values = [{"z": 1, "a": [1.0, 2, None, True]}, "7", 7, 1e22, False, "", [], {}, '{"b": 1,  "a": 2}', "null"]
    bundle = ours.bundle(ours.upload(run(*({"output": value} for value in values))))
    assert list(bundle) == ["manifest", "trajectory", "report", "diagnoses", "fixes"]
    assert json.dumps([event["output"] for event in bundle["trajectory"]["events"]]) == json.dumps(values)


@pytest.mark.parametrize(
    "sent",
    [
        {"events": [{}]},
        run(report={"summary": "Bare."}),
        run(report=heuristic_report()),
        run(report=report(findings=[{"failure_mode": {"mode_id": "x"}}], audit=[{"stage": "read"}])),
        run() | {"diagnoses": [{"explanation": "By hand.", "position": 0, "failure_mode": "action.wrong_tool"}]},
    ],
)
def test_agentdebugx_opens_the_export_however_little_was_sent(ours, tmp_path, sent):
    opened = opened_by_agentdebugx(ours.bundle(ours.upload(sent)), tmp_path)
    assert opened.manifest.n_events == len(opened.trajectory.events) == 1
    assert opened.manifest.has_report == (opened.report is not None) == ("events" not in sent)


def test_the_report_is_the_confirmed_diagnosis_else_the_newest(ours, tmp_path):
    incident = ours.upload(run("a", {"event_id": "e", "step_index": 5, "agent_name": "clerk"}, report=report("Old.")))
    by_hand = ours.post(f"incidents/{incident}/diagnoses", {"explanation": "By hand.", "position": 1})
    ours.post(f"incidents/{incident}/diagnoses", {"explanation": "Newest."})
    ours.upload(run("a", {"agent_name": "clerk"}, report=heuristic_report()))
    assert ours.bundle(incident)["report"]["summary"] == "Newest."

    ours.call("PATCH", f"diagnoses/{by_hand['id']}", {"state": "confirmed"})
    exported = opened_by_agentdebugx(ours.bundle(incident), tmp_path).report
    assert (exported.summary, exported.root_cause_event_id, exported.root_cause_step_index) == ("By hand.", "e", 5)


def test_an_export_carries_everything_into_another_project(ours, theirs):
    files = {
        "manifest.json": {"license": "MIT", "notes": "From the nightly run."},
        "trajectory.json": trajectory({"input": {"q": 1}, "timestamp": "2026-01-05T10:00:00Z"}, goal="Total the bill."),
        "report.json": report(findings=[finding(step_index=0, evidence=["q"])], suggestions=["Ask first."]),
        "artifacts/run.log": b"started",
        "artifacts/screen.png": png(),
    }
    incident = ours.upload(zipped(files), "?confirmed=true")
    ours.post(f"incidents/{incident}/diagnoses", {"explanation": "No.", "state": "rejected"})
    ours.post(f"incidents/{incident}/fixes", {"summary": "Convert.", "change": {"diff": "+ to_yen()"}})
    exported = ours.bundle(incident)
    imported = theirs.bundle(theirs.upload(exported))

    def without_ids(bundle):
        layers = [
            {k: v for k, v in layer.items() if k not in ("id", "diagnosis")}
            for layer in bundle["diagnoses"] + bundle["fixes"]
        ]
        return bundle["manifest"], bundle["trajectory"], bundle["report"]["findings"], layers

    assert without_ids(imported) == without_ids(exported)
    assert [d["state"] for d in imported["diagnoses"]] == ["rejected", "confirmed"]
    assert len(imported["manifest"]["artifacts"]) == len(imported["fixes"]) == 2


def test_a_mistyped_records_is_refused(ours):
    reply = ours.send("GET", f"incidents/{ours.upload(run())}/bundle?records=ture")
    assert (reply.status_code, reply.json()["detail"]) == (422, "The query string: records must be true or false.")
