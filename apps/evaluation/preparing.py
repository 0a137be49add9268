"""All that a case gets without a model: the rules' and the locator's answers, and its lessons.

None of it may depend on the diagnoses of the case or of its duplicates.
"""

import random
from collections.abc import Collection

from apps.diagnosis import leads, learning, training
from apps.evaluation import duplicates
from apps.evaluation.models import Case, Evaluation, LeaveOut, Lessons, Trial
from apps.incidents import storage
from apps.incidents.drafts import LEADS, Method
from apps.lessons import choosing, making
from apps.lessons.making import Lesson


class Preparer:
    """It reads the locator's training cases once, for all the cases that it prepares."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, self.team = evaluation, evaluation.team
        self.trainer = training.HeldOut(self.team)

    def prepare(self, case: Case, trials: Collection[Trial]) -> None:
        """Fills them in, and saves nothing."""
        incident, trajectory = case.incident, storage.read_trajectory(case.incident)
        events, case.is_prepared = trajectory.events, True
        if not events:  # it was deleted meanwhile, and its case with it
            return
        left_out = duplicates.of_incident(self.team, incident, trajectory, LeaveOut(self.evaluation.leave_out))
        case.duplicates, case.cluster = len(left_out) - 1, min(left_out)
        case.agents_steps = [n for n, step in enumerate(events) if step.agent_name == events[case.position].agent_name]

        uses_locator = self.evaluation.method != Method.RULES
        model = self.trainer.without(left_out) if uses_locator else learning.Model()
        located = leads.with_model(model, trajectory, leads.explain(self.team, incident, trajectory))
        case.first_symptom = next((symptom.position for symptom in located.symptoms), None)
        if uses_locator:
            case.suspects = [suspect.position for suspect in located.suspects]
            case.probabilities = [suspect.probability for suspect in located.suspects]

        if any(trial.lessons != Lessons.NONE for trial in trials):
            retrieved = choosing.for_incident(self.team, incident, leaving_out=left_out)
            # As many as were retrieved, so that the two differ in relevance and not in length.
            drawn = self._random_lessons(incident.uid, max(1, len(retrieved)), left_out)
            given = {Lessons.NONE: [], Lessons.RANDOM: drawn, Lessons.RETRIEVED: retrieved}
            for trial in trials:
                lessons = given[Lessons(trial.lessons)]
                trial.sources, trial.lesson_count = [pk for each in lessons for pk in each.sources], len(lessons)
                trial.scores = [[each.incident.pk, each.score] for each in lessons if each.score is not None]

    def _random_lessons(self, seed: str, count: int, left_out: Collection[int]) -> list[Lesson]:
        worded = training.confirmed().visible_to(self.team).exclude(explanation="").exclude(method__in=LEADS)
        teachers = list(worded.exclude(incident__in=left_out).order_by("incident").values_list("incident", flat=True))
        return making.from_incidents(self.team, random.Random(seed).sample(teachers, min(count, len(teachers))))
