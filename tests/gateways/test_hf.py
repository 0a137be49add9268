"""What the real client cannot be made to send. tests/system/test_agentdebugx.py drives the client itself."""

import base64
import json

import pytest

from apps.gateways.hf import views
from apps.ingest.models import Upload
from tests.support.api import Api, run_jobs
from tests.support.runs import as_bytes, fake_key, report, run, trajectory

REPO = "/hf/api/datasets/acme/runs"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(views, "COMMIT_WAIT_SECONDS", 0)


def commit_body(files):
    encoded = {path: base64.b64encode(as_bytes(content)).decode() for path, content in files.items()}
    lines = [{"key": "file", "value": {"path": path, "content": text}} for path, text in encoded.items()]
    return "\n".join(map(json.dumps, [{"key": "header", "value": {"summary": "add"}}, *lines])).encode()


def push(api, files):
    api.post(f"{REPO}/commit/main", commit_body(files))
    run_jobs()


def folders(api):
    return {entry["path"].rpartition("/")[0] for entry in api.get(f"{REPO}/tree/main")}


def read(api, path, method="GET"):
    return api.send(method, f"/hf/datasets/acme/runs/resolve/main/{path}")


def test_a_commit_that_is_sent_twice_stores_one_bundle(ours):
    for _ in range(2):
        push(ours, {"bundles/b1/trajectory.json": trajectory()})
    assert folders(ours) == {"bundles/b1"}
    assert ours.listed("incidents")[0]["occurrences"] == 1


def test_a_run_uploaded_through_the_api_can_be_pulled(ours):
    named, unnamed = ours.upload(run("a") | {"manifest": {"bundle_id": "b1"}}), ours.upload(run("b"))
    assert folders(ours) == {"bundles/b1", f"bundles/bundle_{unnamed}"}
    assert json.loads(read(ours, "bundles/b1/trajectory.json").content) == ours.bundle(named)["trajectory"]
    assert all(read(ours, entry["path"]).status_code == 200 for entry in ours.get(f"{REPO}/tree/main"))


@pytest.mark.parametrize("bundle_id", [fake_key(), "../../etc", "a:b", "x" * 300])
def test_a_bundle_id_that_is_private_or_unsafe_is_not_served(ours, bundle_id):
    upload = ours.ingest(run() | {"manifest": {"bundle_id": bundle_id}})
    assert folders(ours) == {f"bundles/bundle_{upload['incidents'][0]}"}
    assert "under a new id" in upload["warnings"][0]


def test_the_revision_changes_with_all_that_a_reader_sees_and_with_nothing_else(ours, theirs):
    incident = ours.upload(run("a"), "?visibility=hub")
    seen = [theirs.get(f"{REPO}/revision/main")["sha"]]

    def changed():
        seen.append(theirs.get(f"{REPO}/revision/main")["sha"])
        return seen[-1] != seen[-2]

    ours.upload(run("private", report=report()))
    ours.post(f"incidents/{incident}/fixes", {"summary": "Private.", "visibility": "team"})
    assert not changed()
    diagnosis = ours.post(f"incidents/{incident}/diagnoses", {"explanation": "It guessed."})
    assert changed()
    ours.call("PATCH", f"diagnoses/{diagnosis['id']}", {"state": "confirmed"})
    assert changed()
    other = ours.upload(run("b"), "?visibility=hub")
    assert changed()
    ours.call("DELETE", f"incidents/{other}")
    assert changed()


def test_the_etag_follows_the_bytes(ours):
    incident = ours.upload(run() | {"manifest": {"bundle_id": "b1"}})
    before = read(ours, "bundles/b1/fixes.json", "HEAD")["ETag"]
    assert read(ours, "bundles/b1/fixes.json")["ETag"] == before
    ours.post(f"incidents/{incident}/fixes", {"summary": "Ask."})
    assert read(ours, "bundles/b1/fixes.json")["ETag"] != before


def test_a_long_tree_is_paged_with_absolute_links(ours, monkeypatch):
    monkeypatch.setattr(views, "TREE_PAGE_INCIDENTS", 2)
    push(ours, {f"bundles/{name}/trajectory.json": trajectory(name) for name in "abc"})
    first = ours.send("GET", f"{REPO}/tree/main")
    link = first["Link"].removeprefix("<").removesuffix('>; rel="next"')
    second = ours.send("GET", link)
    assert link.startswith("http://testserver/")
    assert "Link" not in second
    assert {entry["path"].split("/")[1] for entry in first.json() + second.json()} == set("abc")


def test_another_team_sees_only_the_shared_bundles_and_cannot_push(ours, theirs):
    ours.upload(run("a") | {"manifest": {"bundle_id": "private"}})
    assert theirs.send("GET", f"{REPO}/tree/main")["X-Error-Code"] == "RepoNotFound"
    ours.upload(run("b") | {"manifest": {"bundle_id": "shared"}}, "?visibility=hub")
    assert folders(theirs) == {"bundles/shared"}
    assert read(theirs, "bundles/private/trajectory.json").status_code == 404
    assert (
        theirs.send("POST", f"{REPO}/commit/main", commit_body({"b/trajectory.json": trajectory()})).status_code == 403
    )


@pytest.mark.parametrize(("project", "read_only"), [("acme/runs", True), ("acme/other", False)])
def test_a_token_that_may_not_write_here_cannot_push(ours, project, read_only):
    assert Api(project, read_only).send("POST", f"{REPO}/preupload/main", {"files": []}).status_code == 403


@pytest.mark.parametrize(
    ("route", "body", "status", "sentence"),
    [
        ("preupload", {"files": [{"path": "a", "size": 10**8}]}, 413, "limit of 64 MB"),
        ("preupload", {"files": 1}, 422, "files must be a list"),
        ("commit", commit_body({"bundles/é失/trajectory.json": b"{"}), 400, "é失/trajectory.json is not valid JSON"),
        (
            "commit",
            as_bytes({"key": "file", "value": {"path": "a", "content": "é"}}),
            400,
            "line 1: the content is not",
        ),
        ("commit", as_bytes({"key": "deletedFile", "value": {"path": "a"}}), 422, "only adds files"),
        ("commit", commit_body({f"b/artifacts/{n}": b"" for n in range(250)}), 422, "HF_HUB_DISABLE_XET=1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_is_where_the_client_looks_for_it(ours, route, body, status, sentence):
    response = ours.send("POST", f"{REPO}/{route}/main", body)
    assert response.status_code == status
    assert sentence in response.json()["error"]
    assert response["X-Error-Message"].isascii()
    assert not Upload.objects.exists()


def test_a_private_push_of_a_shared_run_keeps_its_id_private(ours, theirs):
    ours.upload(run() | {"manifest": {"bundle_id": "shared"}}, "?visibility=hub")
    push(ours, {"bundles/merger/trajectory.json": trajectory()})
    assert (folders(ours), folders(theirs)) == ({"bundles/shared", "bundles/merger"}, {"bundles/shared"})
    assert read(theirs, "bundles/merger/trajectory.json").status_code == 404
