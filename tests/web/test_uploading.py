from urllib.parse import quote

from apps.ingest.models import Piece, Upload
from tests.support.api import run_jobs
from tests.support.pages import link, said
from tests.support.runs import as_bytes, fake_key, run, zipped


def send(member, name, content):
    body = content if isinstance(content, bytes) else as_bytes(content)
    reply = member.post("/uploads/new", body, "application/octet-stream", headers={"X-File-Name": quote(name)})
    run_jobs()
    return reply


def test_each_file_has_its_name_and_its_fate(member, ours):
    send(member, "first.json", run("a", trace_id="1"))
    send(member, "copy é.json", run("a", trace_id="1"))
    send(member, "again.json", run("a", trace_id="2"))
    send(member, "good.json", run("b") | {"outcome": "passed"})
    assert send(member, "notes.txt", b'{"cut": ').status_code == 400
    page = said(member.get("/uploads"))
    for told in (
        "first.json A new incident",
        "copy é.json A duplicate, which counts once",
        "again.json Another run of a known incident",
        "good.json Passed, so it makes no incident",
        "notes.txt refused The file is not valid JSON",
    ):
        assert told in page
    assert [upload["fates"] for upload in ours.listed("uploads")] == [
        {"passed": 1},
        {"repeat": 1},
        {"duplicate": 1},
        {"new": 1},
    ]
    assert [(upload["name"], upload["status"]) for upload in ours.listed("uploads?refused=true")] == [
        ("notes.txt", "refused")
    ]
    assert "first.json" not in said(member.get("/uploads?show=trouble"))


def test_an_archive_names_the_file_of_each_run_and_names_are_redacted(member, ours):
    secret = fake_key()
    files = {"bluebird/a.json": run("a"), f"{secret}.json": run("b") | {"outcome": "passed"}, "bad.json": b"{"}
    send(member, f"bluebird {secret}.zip", zipped(files))
    page = said(member.get(link(member.get("/uploads"), "bluebird")))
    assert all(told in page for told in ("1 new incident, 1 passed", "A new incident from bluebird/a.json", "bad.json"))
    ours.post(f"incidents/{ours.listed('incidents')[0]['id']}/hide", {"text": "bluebird"})
    stored = str([*Upload.objects.values(), *Piece.objects.values()])
    assert (secret in stored, "bluebird" in stored) == (False, False)


def test_older_uploads_are_on_later_pages(member, monkeypatch):
    monkeypatch.setattr("apps.web.views.uploading.UPLOADS_PER_PAGE", 2)
    for name in "abc":
        send(member, f"{name}.json", run(name))
    assert "a.json" in said(member.get(link(member.get("/uploads"), "Next").partition("#")[0]))
