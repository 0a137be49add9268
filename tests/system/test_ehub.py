import json

from tests.support import exports
from tests.support.runs import fake_key, report, run, trajectory


def test_login_checks_the_token_and_later_commands_use_it(ehub, hub, project):
    token = ehub.environment.pop("ERRORHUB_TOKEN")
    del ehub.environment["ERRORHUB_URL"]
    assert "wrong or has been revoked" in ehub("login", hub.url, stdin="nope\n", code=4).stderr
    assert f"writes to {project}" in ehub("login", hub.url, stdin=f"{token}\n").stdout
    assert "Nothing similar" in ehub("search", "anything", code=3).stderr


def test_push_search_similar_and_show(ehub):
    ehub.write("runs/chat.json", [*exports.openai(), {"role": "user", "content": f"My key is {fake_key()}"}])
    ehub.write("runs/more/labelled.json", exports.who_and_when())
    ehub.write("runs/passed.json", [exports.tau_bench(reward=1.0)])
    ehub.write("runs/costs.csv", b"day,cost\n1,2\n")
    pushed = ehub("push", "runs", "--confirmed")
    assert "Pushed 3 runs from 3 files; 2 failed; 1 passed or unknown." in pushed.stdout
    assert "Read as Chat messages (1 run), Who&When (1 run), tau-bench (1 run)." in pushed.stderr

    [labelled] = ehub.json("search", "refunded", "the", "wrong", "order", "--confirmed")["results"]
    shown = ehub("show", labelled["url"]).stdout
    assert all(text in shown for text in ("Cause (Clerk, step 3, confirmed)", "It refunded another order.", "3 ◀"))

    chat = ehub.json("similar", ehub.write("new.json", exports.atif()))["results"][0]["incident"]
    assert chat in ehub("search", stdin=exports.ERROR).stdout
    assert fake_key() not in ehub("show", chat, "--steps").stdout
    assert ehub.json("similar", chat, "--min-score", "0", "--scope", "own")["results"][0]["url"] == labelled["url"]


def test_convert_shows_how_a_file_is_read_and_stores_nothing(ehub):
    shown = ehub("convert", ehub.write("passed.json", [exports.tau_bench(reward=1.0)]))
    assert all(text in shown.stdout for text in (exports.REQUEST, "tool.result", exports.ERROR))
    assert shown.stderr == "Read as tau-bench (1 run).\n"
    assert (
        "The nearest formats are: ATIF" in ehub("convert", ehub.write("a.json", {"schema_version": 1}), code=1).stderr
    )
    assert "Nothing similar" in ehub("search", exports.REQUEST, "--scope", "own", code=3).stderr


def test_a_push_goes_past_a_bad_file_and_then_resumes(ehub):
    ehub.write("runs/a.json", run("first"))
    ehub.write("runs/b.json", b'{"events": [')
    ehub.write("runs/c.json", run("third"))
    failed = ehub("push", "runs", code=1)
    assert "runs/b.json: The file is not valid JSON" in failed.stderr
    assert "Pushed 2 runs from 2 files; 1 of the files refused." in failed.stdout

    ehub.write("runs/b.json", run("second"))
    assert [(sent["resumed"], sent["status"]) for sent in ehub.json("push", "runs")] == [
        (True, "ready"),
        (False, "ready"),
        (True, "ready"),
    ]
    assert list((ehub.folder / ".state/errorhub").iterdir()) == []


def test_an_export_of_nothing_says_so_and_leaves_an_earlier_one_alone(ehub):
    ehub.write("all.jsonl", b"earlier")
    assert "no incident of acme/typo" in ehub("export", "all.jsonl", "--project", "acme/typo", code=3).stderr
    assert (ehub.folder / "all.jsonl").read_bytes() == b"earlier"


def test_a_report_is_attached_to_its_run_in_a_store(ehub):
    ehub.write(
        "store.jsonl", exports.lines([trajectory("other", trace_id="t0"), trajectory("Paid 30.", trace_id="t1")])
    )
    ehub.write("deep.json", json.dumps(report(trace_id="t1", suggestions=["Ask first."])).encode("utf-16"))
    [[incident]] = [sent["incidents"] for sent in ehub.json("push", "store.jsonl", "--report", "deep.json")]
    shown = ehub.json("show", incident)
    assert (shown["title"], shown["diagnosis"]["position"], shown["fixes"][0]["summary"]) == (
        "Paid 30.",
        0,
        "Ask first.",
    )

    ehub.write("stray.json", report(trace_id="t9"))
    assert "no runs with the trace id 't9'" in ehub("push", "store.jsonl", "--report", "stray.json", code=1).stderr


def test_hiding_and_settings_follow_the_tokens_rights(hub, ehub, project):
    incident = ehub.push(run("launch the blue\nheron, then the redwing."))
    assert "The text is hidden." in ehub("hide", incident, "--everywhere", stdin="Blue Heron\n").stdout
    assert "heron" not in ehub("show", incident, "--steps").stdout
    assert ehub.json("redaction", "--add-deny", "-", stdin="\ufeffredwing\r\n\r\n")["deny_count"] == 2
    assert "denies 1 term," in ehub("redaction", "--remove-deny", "-", stdin="Redwing").stdout
    assert "seen by your team, and kept for good" in ehub("project").stdout
    for command in (["project", "--rename", "birds"], ["audit"]):
        assert "an owner's personal token" in ehub(*command, code=1).stderr

    team = project.partition("/")[0]
    ehub.environment["ERRORHUB_TOKEN"] = hub.personal_token(project, "owner")
    assert ehub.json("project", "--rename", "birds", "--visibility", "hub")["name"] == "birds"
    assert "shared with every team" in ehub("push", ehub.write("new.json", run("New."))).stderr
    assert f"owner@{team}.example.com renamed a project to birds" in ehub("audit", "--subject", "project").stdout
    operators = ehub.json("tokens")[-1]["id"]
    ehub("tokens", "--revoke", operators)
    assert operators not in ehub("tokens").stdout
    assert "birds" in hub.output("audit", team, "--who", "owner@", "--subject", "project")
    hub.output("delete", team, "--yes")  # what it shared would show in other tests
