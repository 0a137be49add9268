import argparse
import json
from pathlib import Path

from apps.incidents.shapes import Trajectory
from apps.ingest.formats.detect import read_body
from apps.retrieval.index import spaces
from apps.retrieval.query.parsing import parse
from apps.retrieval.query.scope import Scope
from apps.retrieval.scoring.ranking import rank
from apps.teams.access import Actor
from apps.usecases.teams import ensure_project
from apps.usecases.uploads import accept_upload
from tests.support.api import run_jobs


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    return parser


class Corpus:
    """Cases, uploaded to a team of their own."""

    def __init__(self, name, cases):
        project = ensure_project(f"{name}/runs")
        reading = read_body(json.dumps([case.bundle() for case in cases]).encode())
        upload = accept_upload(Actor.operator(project.team), project, reading)
        run_jobs()
        self.team, self.cases = project.team, cases
        self.incidents = [piece.incident_id for piece in upload.pieces.all()]

    def scored(self, query):
        """How the hub scores each case, in the order of the cases."""
        exact = exact_ranking(self.team, query, self.team.incidents)
        by_incident = {scored.incident: scored for scored in exact}
        return [by_incident[incident] for incident in self.incidents]


def exact_ranking(team, query, incidents, batch=2000):
    """The hub's score of each of the incidents, with no narrowing to candidates."""
    scope = Scope(team, spaces.serving())
    probe = parse(scope, query if isinstance(query, str) else Trajectory(**query))
    everything = list(incidents.values_list("pk", flat=True))
    batches = (everything[start : start + batch] for start in range(0, len(everything), batch))
    return sorted((s for ids in batches for s in rank(scope, probe, ids)), key=lambda s: -s.score)


def print_row(*cells):
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )
