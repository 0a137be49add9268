"""A run arrives, by any way in: it is redacted, judged, filed if it failed, and counted."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel

from apps.core import keys, prepared
from apps.incidents import privacy, storage
from apps.incidents.models import Incident
from apps.incidents.policies import policy_of
from apps.incidents.shapes import Event, Manifest, Trajectory
from apps.ingest import bundle_names, duplicates, export, late_steps, overload
from apps.ingest.bundle import Bundle, SentRun
from apps.ingest.fates import SAME_INCIDENT, SAME_RUN, Fate
from apps.redaction.placeholders import count_placeholders
from apps.runs import identity, tags, tallies, texts, usage
from apps.runs.models import Run, RunText, WaitingOutcome
from apps.runs.outcomes import GIVEN, Outcome, Reason, Source, decide
from apps.runs.shapes import Contents, Word
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project, Visibility
from apps.usecases import bundled_layers, bundled_records, filing, judging
from apps.usecases.locking import lock_incident
from apps.usecases.runs import OpenRun

NO_LAYERS = "A run that did not fail came with diagnoses or fixes, and only an incident keeps those."
OVERRULED = "A run was sent as failed, but an outcome from a person or an evaluator overrules that."

Words = list[tuple[Word, str]]


@dataclass(frozen=True)
class Received:
    run: Run
    warnings: list[str]
    redactions: dict[str, int]
    was_filed_now: bool
    fate: Fate
    file: str  # redacted


class FreeTags(BaseModel):
    """They pass the redactor with the run, so a value that is hidden there is hidden here."""

    tags: dict[str, str]


def receive_run(actor: Actor, project: Project, sent: SentRun, visibility: Visibility, confirmed: bool) -> Received:
    arrival = Arrival(actor, project, sent)
    arrival.redact()
    arrival.join_earlier_steps()
    arrival.judge()
    opened, run = arrival.opened, arrival.opened.run
    was_filed, was_known = run.is_filed, bool(run.incident or opened.twin)
    if run.outcome == Outcome.FAILED:
        arrival.file(visibility, confirmed)
    else:
        arrival.keep()
    if Outcome.FAILED not in (sent.bundle.outcome, run.outcome) and not opened.before:
        tallies.note_traffic(run)
    opened.save()
    if arrival.is_shed:
        overload.count(run.team_id)
    if arrival.records and run.incident and run.is_filed:
        arrival.warnings += bundled_records.store(actor, run.incident, arrival.records, sent.bundle, visibility)
    redactions = run.incident.redactions if run.incident else count_placeholders(opened.text.contents)
    if was_filed_now := run.is_filed and not was_filed:
        fate = Fate.REPEAT if was_known else Fate.NEW
    else:
        fate = Fate.DUPLICATE if opened.before and opened.before.outcome == run.outcome else Fate(run.outcome)
    return Received(run, arrival.warnings, redactions, was_filed_now, fate, sent.file or "")


class Arrival:
    """The run is new, or was sent before, or is a live trace to which more spans have come."""

    def __init__(self, actor: Actor, project: Project, sent: SentRun) -> None:
        self.actor, self.sent, self.sent_path = actor, sent, bundle_names.path_of(sent)
        trajectory = sent.bundle.trajectory
        self.digest = duplicates.digest(trajectory, project)
        key = identity.key_of(project.pk, trajectory.trace_id or f"{self.digest} {trajectory.started_at}")
        exported = project.runs.filter(uid=uid) if (uid := sent.bundle.exported_run) else None
        if exported is not None:
            key = exported.values_list("key", flat=True).first() or key  # its trace id may be hidden, or made up
        identity.lock(key)
        duplicates.lock(self.digest)
        twin = None
        if duplicates.incidents_with(self.digest, project):
            project = projects.lock(project, shared=True)  # before any incident, as hiding does
            twin = duplicates.find_and_lock(self.digest, project)
        earlier = None if exported is None else exported.first()
        earlier = earlier or _earlier(project, key, self.digest, twin, sent)
        if earlier and earlier.incident_id and not (twin and twin.pk == earlier.incident_id):
            project = projects.lock(project, shared=True)
            lock_incident(earlier.incident_id)  # deleting it deletes the run
            earlier = project.runs.filter(pk=earlier.pk, created_at=earlier.created_at).first()
        if earlier:
            earlier.project = project
            if earlier.uid == uid:
                export.drop_what_it_repeats(sent.bundle, earlier)
        self.opened = OpenRun(earlier or _new(project, key, self.digest), twin)
        self.was_private = bool(earlier and earlier.incident and not earlier.incident.is_shared)
        # Its parts are redacted as they are stored. A run that is here already has newer outcomes than its export.
        self.records, sent.bundle.hub_records = sent.bundle.hub_records, None
        exported_words = bundled_records.words_of(actor, self.records) if self.records and not earlier else []
        self.words = [(word_of_file(sent), actor.name), *exported_words, *_waiting_words(key)]

        # Its earlier spans are no longer sealed, so these were read alone.
        self.is_fragment = bool(earlier and sent.spans_since and earlier.created_at < sent.spans_since)
        is_same = not self.is_fragment and (sent.spans_since is None or self.opened.run.digest == self.digest)
        self.repeated = twin if is_same and sent.bundle.outcome is Outcome.FAILED else None
        self.contents: Contents | None = None  # redacted, unless they are repeated or will not be kept
        self.warnings: list[str] = []
        self.is_shed = False

    def redact(self) -> None:
        """And take the run's tags and measures, which a second copy changes only if it states tags."""
        opened, bundle, project = self.opened, self.sent.bundle, self.opened.run.project
        stated = tags.of_run(bundle.trajectory, bundle.tags)
        user = stated.pop(tags.USER, None)
        free = FreeTags(tags={name: stated.pop(name) for name in list(stated) if name not in tags.STANDARD})
        describes = not opened.before or (bool(bundle.tags or self.sent.spans_since) and not self.is_fragment)
        if describes:
            _measure(opened.run, bundle.trajectory, stated.get("model"), user)
        bundle.tags = bundle.expected = self.sent.reason = None  # they are in `free` and `words` now
        bundle.exported_run = None

        if self._needs_steps():
            if self.repeated:
                _keep_only_what_is_new(bundle)
            _redact([self.sent, free, *(word for word, _ in self.words)], self.repeated or opened.memory, self.actor)
            if not self.repeated:
                self.contents = Contents(trajectory=bundle.trajectory, manifest=bundle.manifest)
            elif not opened.before and (same := _same_occurrence(self.repeated, bundle.trajectory)):
                same.project = project
                self.opened, describes = OpenRun(same, self.repeated), False
            self.opened.remarks.trace_id = self.opened.remarks.trace_id or bundle.trajectory.trace_id
        else:
            opened.text.project, self.sent.file = projects.lock(project, shared=True), None
            self.words = [(Word(source=word.source, outcome=word.outcome), author) for word, author in self.words]
        if describes:  # the text's project was read under the lock, so its policy is today's
            opened.run.tags, self.warnings = tags.tag_set(opened.text.project, stated | free.tags)

    def _needs_steps(self) -> bool:
        """A project that keeps no steps of its passed runs is spared redacting them. So is any under overload."""
        run, trajectory = self.opened.run, self.sent.bundle.trajectory
        said = {word.outcome for word, _ in self.words} | {run.outcome}
        if run.incident or Outcome.FAILED in said:
            return True
        has_passed, is_kept = Outcome.PASSED in said, run.project.keep_runs
        if is_kept and (self.opened.before or not overload.sheds(run.team_id, has_passed=has_passed)):
            return True
        may_fail = not has_passed and judging.may_fail(run.project, trajectory)
        self.is_shed = is_kept and not may_fail
        return may_fail

    def join_earlier_steps(self) -> None:
        opened, run = self.opened, self.opened.run
        if self.contents and self.is_fragment:
            self.contents, self.digest = _joined(opened, self.contents)
        if self.contents and self.sent.spans_since and self.digest != run.digest:
            run.digest, run.step_count = self.digest, len(self.contents.trajectory.events)
            filing.replace_steps(self.actor, opened, self.contents)

    def judge(self) -> None:
        self.opened.mark(self.words)
        if self.contents and Source.FILE not in self.opened.run.marks:
            judging.judge(self.opened, self.contents.trajectory)

    def file(self, visibility: Visibility, confirmed: bool) -> None:
        actor, opened, run, filed = self.actor, self.opened, self.opened.run, None
        if not (run.incident or opened.twin) and (self.was_private or _fails_only_by_an_outcome(run)):
            visibility = Visibility.TEAM  # nobody chose to share these steps
        if not run.is_filed and (self.contents or run.incident or opened.twin):
            filed = filing.file(actor, opened, self.contents, visibility, self.sent.bundle.trajectory.started_at)
        if incident := run.incident:
            self.warnings += [SAME_INCIDENT] * (incident == opened.twin)
            self.warnings += bundled_layers.store(actor, incident, self.sent, self.sent_path, visibility, confirmed)
        if filed:
            filed.count(actor)

    def keep(self) -> None:
        """For a run that did not fail."""
        opened, run, bundle = self.opened, self.opened.run, self.sent.bundle
        filing.withdraw(self.actor, opened)
        run.incident = run.incident or self.repeated
        if self.contents and not run.incident and run.project.keep_runs:
            texts.set_contents(opened.text, self.contents)
            opened.remarks.title = storage.title_of(self.contents.trajectory)
        signs = {
            SAME_RUN: opened.before is not None,
            OVERRULED: bundle.outcome is Outcome.FAILED,
            overload.SHED: self.is_shed,
            NO_LAYERS: bool(bundle.diagnoses or bundle.fixes),
        }
        self.warnings += [warning for warning, is_seen in signs.items() if is_seen]


def _fails_only_by_an_outcome(run: Run) -> bool:
    return decide({source: mark for source, mark in run.marks.items() if source not in GIVEN})[0] != Outcome.FAILED


def _new(project: Project, key: str, digest: str) -> Run:
    return Run(team_id=project.team_id, project=project, key=key, digest=digest, created_at=timezone.now())


def _earlier(project: Project, key: str, digest: str, twin: Incident | None, sent: SentRun) -> Run | None:
    """Ids such as `1` repeat from file to file, so an upload needs the same steps too. A live trace's id is its own."""
    if (latest := _latest.first(project, key)) is None or sent.spans_since:
        return latest
    named = project.runs.filter(key=key).order_by("-pk")
    if same := named.filter(Q(digest=digest) | Q(incident=twin) if twin else Q(digest=digest)).first():
        return same
    exported = texts.own_contents(texts.text_of(latest))
    return latest if exported and duplicates.digest(exported.trajectory, project) == digest else None


@prepared.query
def _latest(project: Project, key: str) -> QuerySet[Run]:
    return Run.objects.filter(project=project, key=key).order_by("-pk")[:1]


@prepared.query
def _waiting_outcomes(key: str) -> QuerySet[WaitingOutcome]:
    return WaitingOutcome.objects.filter(key=key)


def _same_occurrence(incident: Incident, redacted: Trajectory) -> Run | None:
    """For an export that comes back, whose trace id was hidden or made up."""
    if redacted.trace_id == storage.stand_in_trace_id(incident):
        return incident.runs.first()
    same = {"trace_id": redacted.trace_id} | ({} if redacted.trace_id else {"started_at": redacted.started_at})
    return incident.runs.filter(occurrence_id__in=incident.occurrences.filter(**same).values("pk")).first()


def _measure(run: Run, trajectory: Trajectory, model: str | None, user: str | None) -> None:
    """A sender's clock can be wrong, but no run happens after it arrives."""
    run.happened_at = min(trajectory.started_at or run.created_at, run.created_at)
    run.duration_ms, run.input_tokens, run.output_tokens, run.cost = usage.of_run(trajectory, model)
    run.step_count = len(trajectory.events)
    if user != run.user:  # an export holds the digest
        run.user = user and identity.user_of(run.project_id, user)


def word_of_file(sent: SentRun) -> Word:
    bundle = sent.bundle
    expected = bundle.trajectory.metadata.get("expected") if bundle.expected is None else bundle.expected
    reason = Reason(text=sent.reason) if sent.reason else None
    outcome = None if bundle.outcome is Outcome.UNKNOWN else bundle.outcome
    return Word(source=Source.FILE, outcome=outcome, reason=reason, expected=expected)


def _waiting_words(key: str) -> Words:
    if waiting := _waiting_outcomes(key):
        WaitingOutcome.objects.filter(key=key).delete()
    return [(Word.model_validate_json(keys.unseal(row.sealed)), row.author) for row in waiting]


def _redact(shapes: list[BaseModel], memory: Incident | RunText, actor: Actor) -> None:
    """A word that is hidden meanwhile cannot find an unsaved run, so the policy is read again under the lock.

    The lock comes after the slow part, so that hiding need not wait for that.
    """
    privacy.redact(shapes, memory, actor)
    if isinstance(memory, RunText):
        applied, memory.project = policy_of(memory.project), projects.lock(memory.project, shared=True)
        if policy_of(memory.project) != applied:
            privacy.redact(shapes, memory, actor)


def _keep_only_what_is_new(bundle: Bundle) -> None:
    """The steps are stored already, and the incident knows their values, so they need no second pass."""
    sent = bundle.trajectory
    bundle.trajectory = Trajectory(trace_id=sent.trace_id, started_at=sent.started_at, events=[Event()])
    bundle.manifest = Manifest(bundle_id=bundle.manifest.bundle_id)


def _joined(opened: OpenRun, late: Contents) -> tuple[Contents | None, str]:
    """A few late steps are no run, so where the earlier ones have gone they are dropped too."""
    opened.twin = None
    if (stored := texts.contents_of(opened.run, opened.text)) is None:
        return None, opened.run.digest
    if not late_steps.add(stored.trajectory, late.trajectory):
        return stored, opened.run.digest
    return stored, duplicates.digest(stored.trajectory, opened.run.project)
