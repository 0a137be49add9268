"""`ehub cases pull` writes files that are safe and stable, and destroys nothing else."""

import json

import pytest

from errorhub_client import HubError
from errorhub_client.regression import files, suite
from tests.support.regression import case, write_cases


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_second_pull_changes_only_what_changed(tmp_path):
    files.pull([case("a1"), case("b2")], "acme/runs", tmp_path)
    before = contents(tmp_path)
    reordered = case("a1", latest_result="passed", rule=dict(reversed(case()["rule"].items())))
    pulled = files.pull([case("b2", title="New"), reordered], "acme/runs", tmp_path)
    after = contents(tmp_path)
    assert (pulled.unchanged, pulled.changed) == ([tmp_path / "case-a1.json"], [tmp_path / "case-b2.json"])
    assert after["case-a1.json"] == before["case-a1.json"]
    assert set(after["case-b2.json"].splitlines()) - set(before["case-b2.json"].splitlines()) == {b'  "title": "New",'}


@pytest.mark.parametrize("keep_gone", [False, True])
def test_only_the_file_of_a_case_that_is_gone_is_removed(tmp_path, keep_gone):
    write_cases(tmp_path, case("gone"), case("theirs", project="acme/other"))
    others = {"case-gone.tape.json": "{}", "mine.json": json.dumps(case("mine")), "case-x.json": "{", "notes.md": ""}
    for name, text in others.items():
        (tmp_path / name).write_text(text)
    before = contents(tmp_path)
    pulled = files.pull([], "acme/runs", tmp_path, keep_gone)
    assert contents(tmp_path) == {name: data for name, data in before.items() if keep_gone or name != "case-gone.json"}
    assert [path.name for path in pulled.gone + pulled.foreign] == ["case-gone.json", "case-theirs.json", "mine.json"]
    assert [path.name for path in pulled.stray_tapes] == ([] if keep_gone else ["case-gone.tape.json"])


def test_a_file_in_the_way_stops_the_whole_pull(tmp_path):
    (tmp_path / "case-b2.json").write_text("my notes")
    with pytest.raises(HubError, match=r"case-b2\.json is in the way"):
        files.pull([case("a1"), case("b2")], "acme/runs", tmp_path)
    assert contents(tmp_path) == {"case-b2.json": b"my notes"}


def test_no_id_or_text_escapes_its_file(tmp_path):
    ids = ["../up", "/abs", "a1.tape", "A1", "a1", "x" * 999, "\0", "\ud800", ""]
    cases = [case(name, "é 请 \u202e\x1b\ud800\U000e0041\n") for name in ids]
    files.pull(cases, "acme/runs", tmp_path / "cases")
    found = files.read(tmp_path / "cases")
    assert [path.name for path in tmp_path.iterdir()] == ["cases"]
    assert len({path.name.lower() for path in found}) == len(ids)
    assert {each["id"]: each["input"] for each in found.values()} == {each["id"]: each["input"] for each in cases}
    assert "é 请 \\u202e\\u001b" in (tmp_path / "cases/case-a1.json").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_case(tmp_path, encoding):
    files.pull([case(given="é")], "acme/runs", tmp_path)
    clean, path = files.read(tmp_path), tmp_path / "case-a1.json"
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert files.read(tmp_path) == clean
    assert files.pull([case(given="é")], "acme/runs", tmp_path).unchanged == [path]


def test_a_renamed_case_still_runs_and_other_json_does_not(tmp_path):
    (tmp_path / "refunds.json").write_text(json.dumps(case()))
    (tmp_path / "refunds.tape.json").write_text("{}")
    (tmp_path / "stand-ins.json").write_text("{}")
    found = suite.load(tmp_path, (), None, None, posts=False)
    assert (len(found.cases), found.tapes) == (1, {"a1": tmp_path / "refunds.tape.json"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<<<<<<< HEAD", "is not JSON"),
        ("[]", 'no "format"'),
        (json.dumps(case("b2", format=2)), "Upgrade"),
        (json.dumps(case("b2", rule=None)), '"rule" is missing'),
        (json.dumps(case("b2", on="false")), '"on" is missing or of the wrong type'),
        (json.dumps(case("b2", later_turns=[1])), "must be text"),
        (json.dumps(case("b2", tolerated_rate=5)), "below 1"),
        (json.dumps(case("a1")), 'the same "id"'),
    ],
)
def test_a_damaged_case_is_never_left_out(tmp_path, text, cause):
    write_cases(tmp_path, case())
    (tmp_path / "case-b2.json").write_text(text)
    with pytest.raises(HubError, match=rf"case-b2\.json.*{cause}"):
        files.read(tmp_path)
