"""What it costs to group one failed run, in a project of 1,000 incidents and in one of 100,000."""

import random
import time
from statistics import median

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)

# isort: split
from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from apps.contrast import baseline
from apps.core import model_files
from apps.incidents import storage
from apps.incidents.groups import Fingerprint, Recurrence
from apps.incidents.models import Incident, Occurrence
from apps.problems import counts, grouping
from apps.problems.changes import Change
from apps.retrieval.index import spaces
from apps.runs.models import Run, TagSet
from apps.runs.shapes import Remarks
from apps.teams.access import Actor
from apps.usecases.grouping import count_occurrence
from apps.usecases.merges import split_problem
from apps.usecases.problems import change_problems
from errorhub.runtime.database import open_hub
from tests.benchmarks import corpora
from tests.benchmarks.contrast import lines
from tests.benchmarks.retrieval.common import arguments, print_row
from tests.support.api import Api, run_all_jobs

SIZES = (1000, 100_000)
PASSED, FAILED, ROUNDS = 100, 40, 5
RARE_SHARE = 0.02  # of the incidents, each in a problem of its own


def project_of(size, cases):
    """Real runs make the baseline and the problems, and copies of their rows fill those."""
    api = Api(f"grouping{size}/airline")
    settings.ALLOWED_HOSTS = ["testserver"]
    for outcome, number in (("passed", PASSED), ("failed", FAILED)):
        rows = [row for row in cases if row["passed"] == (outcome == "passed")][:number]
        api.ingest(
            [{"trajectory": corpora.trajectory(r["id"], r["events"], r["goal"])} for r in rows], f"?outcome={outcome}"
        )
    run_all_jobs()
    real = list(api.project.incidents.select_related("recurrence__fingerprint", "project__team"))
    with transaction.atomic():
        fill(api.project, real, size - len(real))
    connection.cursor().execute("ANALYZE")
    return api, [(incident, storage.read_trajectory(incident)) for incident in real]


def fill(project, real, number):
    owners, now, rng = {"team_id": project.team_id, "project": project}, timezone.now(), random.Random(0)
    blank = (Incident(**owners, title="", step_count=0, rules_version=1) for _ in range(number))
    incidents = Incident.objects.bulk_create(blank, batch_size=5000)
    seen = Occurrence.objects.bulk_create((Occurrence(team_id=i.team_id, incident=i) for i in incidents), 5000)
    same = {"happened_at": now, "tags": project.tag_sets.first(), "step_count": 0, "outcome": "failed"}
    Run.objects.bulk_create((Run(**owners, **same, incident=o.incident, occurrence_id=o.pk) for o in seen), 5000)
    members = []
    for incident in incidents:
        like = rng.choice(real).recurrence
        row = like.fingerprint
        if rng.random() < RARE_SHARE:
            row = grouping.add_fingerprint(
                grouping.new_problem(project), Fingerprint(digest=incident.uid, title="Rare")
            )
        place = {"problem_id": row.problem_id, "fingerprint": row, "version": baseline.VERSION}
        members.append(Recurrence(incident=incident, terms=like.terms, **place))
    Recurrence.objects.bulk_create(members, batch_size=5000)
    connection.cursor().execute("ANALYZE")
    for problem in project.problems.live():
        counts.recount(problem)


def milliseconds(api, runs):
    """Each run is taken out of its problem and grouped again, and that is rolled back."""
    times = []
    for incident, trajectory in runs:
        with transaction.atomic():
            Recurrence.objects.filter(incident=incident).delete()
            start = time.perf_counter()
            count_occurrence(
                api.actor,
                incident,
                Run(tags=TagSet(values={"release": "1.0"}), happened_at=timezone.now()),
                (trajectory, Remarks()),
            )
            times.append(time.perf_counter() - start)
            transaction.set_rollback(True)
    return 1000 * sum(times) / len(times)


def decide(project, **asked):
    biggest = project.problems.live().filter(occurrences__gt=10)
    change_problems(Actor.operator(project.team), list(biggest), Change(**asked))


def split_each(project):
    for problem in project.problems.live().filter(occurrences__gt=10):
        leaving = problem.recurrences.order_by("-pk").values_list("incident__uid", flat=True)[:3]
        split_problem(Actor.operator(project.team), problem, list(leaving))


STATES = {
    "open": lambda project: None,
    "resolved in a release": lambda project: decide(project, state="resolved", release="2.0"),
    "ignored until it grows": lambda project: decide(project, state="ignored", until_it_grows=True),
    "split": split_each,
}


def main():
    cases = [row for row in lines(arguments(__doc__).parse_args().data, "tau2") if "airline" in row["task"]]
    with open_hub():
        model_files.fetch(settings.EMBEDDING_MODEL)
        spaces.adopt_configured_model()
        projects = [project_of(size, cases) for size in SIZES]
        print_row("The problems are", *(f"ms at {size:,}" for size in SIZES), "Ratio")
        for state, prepare in STATES.items():
            for api, _ in projects:
                prepare(api.project)
            rounds = [[milliseconds(*project) for project in projects] for _ in range(ROUNDS)]
            small, large = map(median, zip(*rounds, strict=True))
            print_row(state, small, large, large / small)


if __name__ == "__main__":
    main()
