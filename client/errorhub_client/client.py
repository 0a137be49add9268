"""The hub's REST API, one method a route."""

import functools
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, Unpack, cast
from urllib.parse import quote

from errorhub_client.alerts import AlertRoutes
from errorhub_client.cases import CaseRoutes
from errorhub_client.connection import as_id, given
from errorhub_client.errors import HubError, Refused
from errorhub_client.evaluations import EvaluationRoutes
from errorhub_client.lessons import LessonRoutes
from errorhub_client.problems import ProblemRoutes
from errorhub_client.recovery import RecoveryRoutes
from errorhub_client.searches import SearchRoutes
from errorhub_client.shapes import (
    Conversion,
    DetailedDiagnosis,
    Detection,
    Detector,
    Diagnosis,
    Experiment,
    Fix,
    Hidden,
    Incident,
    Json,
    JsonObject,
    Judged,
    Located,
    Outcome,
    RateComparison,
    Rates,
    Recorded,
    ReviewQueue,
    Run,
    RunBundle,
    Selection,
    Status,
    Step,
    Token,
    Trial,
    Upload,
    Visibility,
)
from errorhub_client.shipping import ShippingRoutes
from errorhub_client.tags import listed
from errorhub_client.taxonomy import TaxonomyRoutes
from errorhub_client.transport import compressed, encoded

RUN_ID = re.compile("[a-z2-7]{16}")

Layer = Literal["diagnosis", "fix", "note"]
ROUTES = {"diagnosis": "diagnoses", "fix": "fixes", "note": "notes"}


class Client(
    AlertRoutes,
    CaseRoutes,
    EvaluationRoutes,
    LessonRoutes,
    ProblemRoutes,
    RecoveryRoutes,
    SearchRoutes,
    ShippingRoutes,
    TaxonomyRoutes,
):
    """Without arguments it uses ERRORHUB_URL and ERRORHUB_TOKEN, or what `ehub login` saved."""

    def status(self) -> Status:
        return cast(Status, self.request("GET", "status"))

    def upload(
        self,
        runs: Json,
        *,
        confirmed: bool = False,
        visibility: Visibility | None = None,
        outcome: Outcome | None = None,
        tags: Mapping[str, str] | None = None,
        name: str = "",
    ) -> Upload:
        """`runs` is a file's bytes, or its content as Python values. This returns once the hub has accepted them.

        `outcome` and `tags` overrule the file's. Where neither gives an outcome, a run has failed.
        `name` is shown, redacted, in the list of uploads.
        """
        query = {"confirmed": confirmed, "visibility": visibility, "outcome": outcome, "tag": listed(tags)}
        headers = {"X-File-Name": quote(name, errors="replace")} if name else None
        return cast(Upload, self._transport.send("POST", "/api/v1/uploads", self._within_limit(runs), query, headers))

    def wait_for(self, upload: str, timeout: float | None = None) -> Upload:
        """Until it is `ready` or `held`."""
        return cast(Upload, self._follow(f"uploads/{as_id(upload)}", timeout))

    def push(
        self,
        runs: Json,
        *,
        confirmed: bool = False,
        visibility: Visibility | None = None,
        outcome: Outcome | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> Upload:
        """Uploads, and waits until the runs are counted, and the failed ones can be searched for."""
        upload = self.upload(runs, confirmed=confirmed, visibility=visibility, outcome=outcome, tags=tags)
        return self.wait_for(upload["id"])

    def convert(self, runs: Json, *, keep_passed: bool = False) -> Conversion:
        """The runs of any file that the hub reads, as bundles. The hub stores nothing."""
        return cast(
            Conversion, self.request("POST", "convert", self._within_limit(runs), keep_passed=keep_passed or None)
        )

    def incidents(
        self, *, project: str | None = None, since: str | None = None, problem: str | None = None
    ) -> Iterator[Incident]:
        """Newest first."""
        return self._pages("incidents", project=project, since=since, problem=problem and as_id(problem))

    def incident(self, incident: str) -> Incident:
        return cast(Incident, self.request("GET", f"incidents/{as_id(incident)}"))

    def steps(
        self,
        incident: str,
        *,
        find: str | None = None,
        only: Literal["errors", "tools"] | None = None,
        by: str | None = None,
    ) -> Iterator[Step]:
        """`by` is the name of an agent or a tool."""
        return self._pages(f"incidents/{as_id(incident)}/steps", find=find, only=only, by=by)

    def compare(self, left: str, right: str) -> JsonObject:
        """What differs between two runs. Each is a run's or an incident's id or link, or a trace id."""
        return cast(JsonObject, self.request("GET", "compare", left=left, right=right))

    def edit(self, kind: Layer, id: str, **fields: Json) -> JsonObject:
        """A diagnosis takes `explanation`, a note `text`, and a fix `summary` and `change`.

        If the change of a tested fix is altered, the reply is a new fix.
        """
        return cast(JsonObject, self.request("PATCH", f"{ROUTES[kind]}/{as_id(id)}", fields))

    def revisions(self, kind: Layer, id: str) -> Iterator[JsonObject]:
        """What it said before each edit, newest first."""
        return self._pages(f"{ROUTES[kind]}/{as_id(id)}/revisions")

    def bundle(self, incident: str, *, records: bool = False) -> JsonObject:
        """With `records`, also your team's notes, outcomes, problem and regression cases."""
        return cast(JsonObject, self.request("GET", f"incidents/{as_id(incident)}/bundle", records=records or None))

    def diagnoses(self, incident: str) -> Iterator[Diagnosis]:
        return self._pages(f"incidents/{as_id(incident)}/diagnoses")

    def add_diagnosis(self, incident: str, explanation: str, position: int | None = None, **fields: Json) -> Diagnosis:
        body = given(explanation=explanation, position=position, **fields)
        return cast(Diagnosis, self.request("POST", f"incidents/{as_id(incident)}/diagnoses", body))

    def locate(self, trajectory: Json, k: int = 3, *, expected: Json = None, project: str | None = None) -> Located:
        """The cause and the likeliest guilty steps. It needs no LLM, and the hub stores nothing.

        `expected` is what should have happened. The run is set against the passed runs of `project`, or of the token's.
        """
        query = given(trajectory=trajectory, k=k, expected=expected, project=project)
        return cast(Located, self.request("POST", "locate", query))

    def suspects(self, incident: str) -> Located:
        return cast(Located, self.request("GET", f"incidents/{as_id(incident)}/suspects"))

    def diagnose(
        self, incident: str, method: str = "deep", *, suspects: bool = True, lessons: bool = True, runs: bool = True
    ) -> DetailedDiagnosis:
        """Has the hub make a diagnosis, and waits for it.

        `runs` tells an LLM what was expected, the outcome's reason, and how passed runs differ.
        """
        asked = {"method": method, "suspects": suspects, "lessons": lessons}
        asked |= {} if runs else {"runs": False}  # an older hub refuses the field
        made = self._follow(
            f"diagnoses/{self.request('POST', f'incidents/{as_id(incident)}/diagnoses', asked)['id']}", None
        )
        if made["status"] == "failed":
            raise HubError(made["error"])
        return cast(DetailedDiagnosis, made)

    def review(self, diagnosis: str, state: Literal["confirmed", "rejected", "proposed"]) -> DetailedDiagnosis:
        return cast(DetailedDiagnosis, self.request("PATCH", f"diagnoses/{as_id(diagnosis)}", {"state": state}))

    def fix(self, fix: str) -> Fix:
        return cast(Fix, self.request("GET", f"fixes/{as_id(fix)}"))

    def add_fix(self, incident: str, summary: str, change: Json = None) -> Fix:
        body = given(summary=summary, change=change)
        return cast(Fix, self.request("POST", f"incidents/{as_id(incident)}/fixes", body))

    def add_experiment(
        self,
        fix: str,
        control: Sequence[Trial | None],
        treatment: Sequence[Trial | None] = (),
        *,
        release: str | None = None,
        commit: str | None = None,
        attempt: bool = False,
        step_only: bool = False,
        **design: Json,
    ) -> Recorded:
        """Unless `design` has an `idempotency_key` it gets a new one, so that a retry does not count twice.

        `attempt` says that the fix is one of several tried in turn, and `step_only` that only one step was rerun.
        """
        # An older hub refuses these fields, so they are sent only when they say something.
        design |= given(release=release, commit=commit, attempt=attempt or None, step_only=step_only or None)
        body = {"idempotency_key": uuid.uuid4().hex} | given(control=list(control), treatment=list(treatment), **design)
        return cast(Recorded, self.request("POST", f"fixes/{as_id(fix)}/experiments", body))

    def experiments(self, fix: str) -> Iterator[Experiment]:
        """Newest first, with those that are withdrawn and other teams' shared replications."""
        return self._pages(f"fixes/{as_id(fix)}/experiments")

    def withdraw_experiment(self, experiment: str, reason: str) -> Recorded:
        """It cannot be undone, and never makes a fix `verified`."""
        return cast(Recorded, self.request("POST", f"experiments/{as_id(experiment)}/withdrawal", {"reason": reason}))

    def hide(self, incident: str, text: str, *, everywhere: bool = False) -> Hidden:
        """Hides text that slipped through. It cannot be undone."""
        body = {"text": text, "everywhere": everywhere}
        return cast(Hidden, self.request("POST", f"incidents/{as_id(incident)}/hide", body))

    def runs(
        self,
        *,
        outcome: Outcome | None = None,
        trace_id: str | None = None,
        user: str | None = None,
        incident: str | None = None,
        **selection: Unpack[Selection],
    ) -> Iterator[Run]:
        """Whatever came of them, the latest first."""
        tags = dict(selection.get("tags") or {})
        user = tags.pop("user", user)  # it is sent as a tag, and the hub looks it up apart from them
        selection["tags"] = tags
        own = {"outcome": outcome, "trace_id": trace_id, "user": user, "incident": incident and as_id(incident)}
        return self._pages("runs", **own, **_selected(selection))

    def run(self, run: str) -> Run:
        return cast(Run, self.request("GET", f"runs/{as_id(run)}"))

    def run_bundle(self, run: str, *, records: bool = False) -> RunBundle | None:
        """The redacted steps, with the outcome and the tags, as any hub takes them back. None once they have gone."""
        try:
            return cast(RunBundle, self.request("GET", f"runs/{as_id(run)}/bundle", records=records or None))
        except Refused as refusal:
            if refusal.status != 410:
                raise
            return None

    def run_steps(self, run: str) -> list[Step] | None:
        """None once they have gone."""
        if (bundle := self.run_bundle(run)) is None:
            return None
        empty = {"input": None, "output": None, "error": None}
        return [cast(Step, empty | step | {"position": n}) for n, step in enumerate(bundle["trajectory"]["events"])]

    def delete_run(self, run: str) -> None:
        """It leaves the rates too. An incident that has no other run goes with it."""
        self.request("DELETE", f"runs/{as_id(run)}")

    def hide_in_run(self, run: str, text: str, *, everywhere: bool = False) -> Hidden:
        """As `hide`, in a run's steps, tags and reasons, and in its incident."""
        return cast(Hidden, self.request("POST", f"runs/{as_id(run)}/hide", {"text": text, "everywhere": everywhere}))

    def add_outcome(
        self,
        outcome: Outcome,
        *,
        trace_id: str | None = None,
        run: str | None = None,
        reason: str | None = None,
        expected: Json = None,
        source: Literal["evaluator", "person"] = "evaluator",
    ) -> Judged:
        """For the run with this `trace_id`, which may be yet to come, or for `run`. `unknown` takes it back."""
        said = given(outcome=outcome, reason=reason, expected=expected, source=source)
        return cast(Judged, self.request("POST", "outcomes", said | given(trace_id=trace_id, run=run and as_id(run))))

    def rates(self, by: str = "release", **selection: Unpack[Selection]) -> Rates:
        """How often runs fail, by a tag, by `day` or by `hour`."""
        return cast(Rates, self.request("GET", "rates", by=by, **_selected(selection)))

    def compare_rates(
        self, baseline: str, candidate: str, *, by: str = "release", **selection: Unpack[Selection]
    ) -> RateComparison:
        """Whether the runs with one value of a tag fail more often than those with another."""
        query = {"by": by, "baseline": baseline, "candidate": candidate, **_selected(selection)}
        return cast(RateComparison, self.request("GET", "rates/comparison", **query))

    def detect(self, trajectory: Json) -> Detection:
        """The probability that a run failed. It needs no LLM, and the hub stores nothing."""
        return cast(Detection, self.request("POST", "detect", {"trajectory": trajectory}))

    def detector(self) -> Detector:
        """What the project's detector has learned from, and how good it is."""
        return cast(Detector, self.request("GET", "detect"))

    def review_queue(self, *, project: str | None = None) -> ReviewQueue:
        """The unknown runs to look at next: the likeliest failures, and a few drawn at random."""
        return cast(ReviewQueue, self.request("GET", "review", project=project))

    def tokens(self) -> Iterator[Token]:
        """The team's tokens. It needs a personal token."""
        return self._pages("tokens")

    def revoke(self, token: str) -> None:
        """By its id."""
        self.request("DELETE", f"tokens/{as_id(token)}")

    @functools.cached_property
    def _max_request_bytes(self) -> int:
        return self.status()["max_request_bytes"]

    def _within_limit(self, runs: Json) -> bytes:
        """Checked here, because a refusal in the middle of a large body can arrive as a broken pipe."""
        body = compressed(encoded(runs))
        if len(body) > 2**20 and len(body) > self._max_request_bytes:
            limit = f"{self._max_request_bytes // 2**20} MB"
            raise Refused(413, "too_large", f"Even compressed, it is larger than the hub's limit of {limit}.")
        return body


def _selected(selection: Selection) -> JsonObject:
    query: JsonObject = dict(selection)
    problem, tags = query.pop("problem", None), query.pop("tags", None)
    return query | {"problem": problem and as_id(problem), "tag": listed(tags)}
