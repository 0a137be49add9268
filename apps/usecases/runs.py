"""What every change to a run shares: locking it, marking it, and saving it with its tallies."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.utils import timezone

from apps.core import prepared
from apps.core.errors import Conflict
from apps.detection import training
from apps.incidents.models import Incident
from apps.ingest import duplicates
from apps.runs import identity, tallies, texts
from apps.runs.models import Run, RunText
from apps.runs.outcomes import GIVEN, TEACHERS, Mark, Outcome, decide
from apps.runs.shapes import Remarks, Word
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.teams.rights import Right
from apps.usecases.locking import lock_incident


@dataclass
class OpenRun:
    """A run in the middle of a change, with its locks held."""

    run: Run
    twin: Incident | None  # the incident that has the same steps
    before: Run | None = field(init=False)
    text: RunText = field(init=False)
    remarks: Remarks = field(init=False)

    def __post_init__(self) -> None:
        run = self.run
        self.before = copy.copy(run) if run.pk else None
        if run.incident_id:
            is_twin = self.twin and self.twin.pk == run.incident_id
            run.incident = self.twin if is_twin else lock_incident(run.incident_id)
        self.text = texts.text_of(run, lock=True)
        self.remarks = texts.remarks_of(self.text)

    @property
    def memory(self) -> Incident | RunText:
        """Whichever knows the values that were hidden in the steps."""
        return self.run.incident or self.text

    def mark(self, words: Iterable[tuple[Word, str]]) -> None:
        """Each is redacted, and comes with its author."""
        for word, author in words:
            is_overruled = word.source not in GIVEN and any(source in self.run.marks for source in GIVEN)
            if word.expected is not None and (self.remarks.expected is None or not is_overruled):
                self.remarks.expected = word.expected
            if word.outcome is None:
                continue
            marks = {source: mark for source, mark in self.run.marks.items() if source != word.source}
            if word.outcome is not Outcome.UNKNOWN:
                marks[word.source] = Mark(outcome=word.outcome, by=author, at=timezone.now()).model_dump(mode="json")
            last = self.run.marks.get(word.source, {})
            is_repeat = (last.get("outcome"), last.get("by")) == (word.outcome, author)
            if word.reason or not is_repeat:
                self.remarks.explain(word.source, None if word.outcome is Outcome.UNKNOWN else word.reason)
            self.run.marks = marks
        self.run.outcome, self.run.source = decide(self.run.marks)

    def save(self) -> None:
        """Comes last, since the project's other runs wait for its tallies until the caller commits."""
        run, text, taught = self.run, self.text, self.text.teaches and self.text.outcome
        _save(run)
        texts.set_remarks(text, self.remarks)
        text.outcome = run.outcome
        text.teaches = run.source in TEACHERS and bool(run.incident_id or text.size)
        if run.incident_id or run.outcome == Outcome.FAILED or text.size or (run.project.keep_runs and text.remarks):
            text.run = run
            _save(text)
        elif not text._state.adding:
            text.delete()
        tallies.move(filter(None, [self.before]), [run])
        if taught != (text.teaches and text.outcome):
            training.count_outcome(run.project, run.outcome)


def _save(row: Run | RunText) -> None:
    if row._state.adding:
        prepared.insert(row)
    else:
        row.save()


def lock_run(actor: Actor, run: Run, *, whole_project: bool = False) -> OpenRun:
    """The run as it is now. Locks come in one order: its trace, its steps, the project, its incident."""
    identity.lock(run.key)
    actor.require(Right.WRITE, run.project)
    digest = _current(run, run.project).digest
    duplicates.lock(digest)
    project = projects.lock(run.project, shared=not whole_project)
    twin = duplicates.find_and_lock(digest, project)
    if incident_id := _current(run, project).incident_id:
        lock_incident(incident_id)  # deleting it deletes the run
    return OpenRun(_current(run, project), twin)


def _current(run: Run, project: Project) -> Run:
    current = Run.objects.filter(pk=run.pk, created_at=run.created_at).first()
    if current is None:
        raise Conflict("The run was deleted a moment ago.")
    current.project = project
    return current
