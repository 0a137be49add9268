"""The part of the Hugging Face Hub's API that `agentdebug hub push`, `list` and `pull` call."""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from apps.core import bodies
from apps.core.addresses import absolute_url
from apps.core.errors import Refusal
from apps.core.text import counted
from apps.gateways.hf import commits
from apps.gateways.hf.repository import Repository
from apps.ingest import progress
from apps.ingest.formats import detect
from apps.teams import projects, throttle, tokens
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.usecases.uploads import accept_upload

View = Callable[..., HttpResponse]

TREE_PAGE_INCIDENTS = 500

# The client has no way to follow an upload, so a push waits this long for it: `push && pull` then works.
COMMIT_WAIT_SECONDS = 30

SHA = re.compile("[0-9a-f]{40}")


def error(status: int, text: str, code: str = "", extra: dict[str, str] | None = None) -> HttpResponse:
    """Which of the two the client shows depends on its version and the status."""
    headers = {"X-Error-Message": text.encode("unicode_escape").decode()} | ({"X-Error-Code": code} if code else {})
    return JsonResponse({"error": text}, status=status, headers=headers | (extra or {}))


def route(*methods: str, hides_errors: bool = False) -> Callable[[View], View]:
    """Checks the method, the token and the repository. A view gets the actor and the repository.

    With `hides_errors`, the client would answer a refusal from its cache, as a success, unless it is RevisionNotFound.
    """

    def decorate(view: View) -> View:
        @csrf_exempt
        @functools.wraps(view)
        def guarded(request: HttpRequest, team: str, project: str, revision: str, **path: Any) -> HttpResponse:
            if request.method not in methods:
                return error(405, f"This route takes {', '.join(methods)}.")
            actor = tokens.authenticate(request.headers.get("Authorization", ""))
            if actor is None:
                text = "HF_TOKEN must be a token of this hub; this one is missing, wrong or revoked."
                return error(403, text, "RevisionNotFound") if hides_errors else error(401, text)
            try:
                throttle.count_request(actor.team)
                repository = _repository(actor, f"{team}/{project}")
                if repository is None:
                    text = f"Your team can see no project {team}/{project}; this token is for {actor.only_project}."
                    return error(404, text, "RevisionNotFound" if hides_errors else "RepoNotFound")
                if revision != "main" and not SHA.fullmatch(revision):
                    return error(404, "The hub keeps no branches; use main.", "RevisionNotFound")
                if request.method == "POST":
                    actor.require(Right.WRITE, repository.project)
                return view(request, actor, repository, revision, **path)
            except Refusal as refusal:
                return error(
                    refusal.status, refusal.detail, "RevisionNotFound" if hides_errors else "", refusal.headers
                )

        return guarded

    return decorate


def _repository(actor: Actor, name: str) -> Repository | None:
    project = projects.find(name, actor.team)
    if project is None:
        return None
    repository = Repository(project, actor.team)
    return repository if project.team == actor.team or repository.incidents.exists() else None


@route("POST")
def preupload(request: HttpRequest, actor: Actor, repository: Repository, revision: str) -> HttpResponse:
    paths = commits.announced_paths(bodies.read_json(request))
    return JsonResponse({"files": [{"path": path, "uploadMode": "regular", "shouldIgnore": False} for path in paths]})


@route("POST")
def commit(request: HttpRequest, actor: Actor, repository: Repository, revision: str) -> HttpResponse:
    reading = detect.read_commit(commits.committed_files(bodies.read(request)))
    upload = progress.follow(accept_upload(actor, repository.project, reading), COMMIT_WAIT_SECONDS)
    if upload.status == progress.Status.READY and upload.incidents:
        link = absolute_url(request, f"/incidents/{upload.incidents[0]}")
        note = f"Stored at {link} with {counted(sum(upload.redactions.values()), 'value')} hidden."
    else:
        note = f"Upload {upload.upload.uid} is {upload.status}."
    sha = repository.revision()
    return JsonResponse(
        {"commitUrl": f"datasets/{repository.project}/commit/{sha}", "commitOid": sha},
        headers={"X-HF-Warning": f"errorhub; {' '.join([note, *upload.warnings])}"},
    )


@route("GET", hides_errors=True)
def info(request: HttpRequest, actor: Actor, repository: Repository, revision: str) -> HttpResponse:
    return JsonResponse({"id": str(repository.project), "sha": repository.revision()})


@route("GET")
def tree(request: HttpRequest, actor: Actor, repository: Repository, revision: str) -> HttpResponse:
    """Sizes and ids are not known without exporting every file, and the client checks neither."""
    paths, after = repository.paths(request.GET.get("after", "").replace("\0", ""), TREE_PAGE_INCIDENTS)
    response = JsonResponse([{"type": "file", "path": path, "size": 0, "oid": "0" * 40} for path in paths], safe=False)
    if after:
        response["Link"] = f'<{absolute_url(request, request.path)}?after={after}>; rel="next"'
    return response


@route("GET", "HEAD")
def resolve(request: HttpRequest, actor: Actor, repository: Repository, revision: str, path: str) -> HttpResponse:
    content = None if "\0" in path else repository.read(PurePosixPath(path))
    if content is None:
        return error(404, "There is no such file; its incident may have been deleted.", "EntryNotFound")
    headers = {
        "ETag": f'"{hashlib.sha256(content).hexdigest()}"',
        "X-Repo-Commit": repository.revision() if revision == "main" else revision,  # there is no history to serve
    }
    return HttpResponse(content, content_type="application/octet-stream", headers=headers)


@csrf_exempt
def unsupported(request: HttpRequest) -> HttpResponse:
    return error(404, "The hub speaks only the part of this API that `agentdebug hub` uses.")
