import copy
import json
from datetime import timedelta

from django.db.models import F
from django.test import Client
from django.utils import timezone

from apps.ingest.models import OpenTrace
from apps.jobs import runner
from apps.jobs.models import Job
from apps.teams.access import Actor
from apps.usecases.teams import ensure_project
from apps.usecases.tokens import issue_token


def run_jobs():
    while runner.run_next():
        pass


def run_all_jobs():
    """Also those that would wait for their time."""
    while Job.objects.update(due_at=timezone.now()):
        run_jobs()


class Api:
    """The REST API as one token sees it. Jobs run in the test's own process, when it asks for them."""

    def __init__(self, name, read_only=False, maker=None, for_team=False):
        """With a maker, who is a user, the token is theirs or the project's. Otherwise it is the operator's."""
        self.project = ensure_project(name)
        self.team = self.project.team
        self.actor = Actor.operator(self.team)
        issuer = Actor.of_member(maker.memberships.get(team=self.team)) if maker else self.actor
        self.token = issue_token(issuer, self.project, read_only=read_only, for_team=for_team)
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})

    def twin(self):
        """The same token with a client of its own, for another thread."""
        twin = copy.copy(self)
        twin.client = Client(headers={"Authorization": f"Bearer {self.token}"})
        return twin

    def send(self, method, path, body=None, content_type="application/json", **options):
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        url = path if path.startswith(("/", "http")) else f"/api/v1/{path}"
        return self.client.generic(method, url, data, content_type, **options)

    def call(self, method, path, body=None, **options):
        response = self.send(method, path, body, **options)
        assert response.status_code < 300, response.content
        return response.json() if response.content else None

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def ingest(self, body, query="", **options):
        """The upload, after its jobs have run."""
        upload = self.post(f"uploads{query}", body, **options)
        run_jobs()
        return self.get(f"uploads/{upload['id']}")

    def upload(self, body, query="", **options):
        """The id of the one incident."""
        upload = self.ingest(body, query, **options)
        assert upload["status"] == "ready", upload
        [incident] = upload["incidents"]
        return incident

    def bundle(self, incident):
        return self.get(f"incidents/{incident}/bundle")

    def listed(self, path):
        return self.get(path)["results"]

    def found(self, **query):
        return [result["incident"] for result in self.post("retrieve", query)["results"]]


def after(seconds):
    """Runs the jobs as if this long had passed."""
    OpenTrace.objects.update(heard_at=F("heard_at") - timedelta(seconds=seconds))
    Job.objects.update(due_at=F("due_at") - timedelta(seconds=seconds))
    run_jobs()
