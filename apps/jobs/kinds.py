"""Every kind of background work, and the function that does it. Waiting jobs hold these names, so none may change."""

from apps.jobs.models import Lane
from apps.jobs.queue import JobKind

INGEST = JobKind("ingest", "apps.usecases.ingest.ingest_run", "apps.usecases.ingest.hold_run")
CLOSE_TRACE = JobKind("close_trace", "apps.usecases.traces.close_if_idle", "apps.usecases.traces.give_up")
ASK_MODEL = JobKind("ask_model", "apps.usecases.analyses.ask_model", "apps.usecases.analyses.fail", lane=Lane.LLM)
STORE_ANALYSIS = JobKind("store_analysis", "apps.usecases.analyses.store_answer", "apps.usecases.analyses.fail")
ASK_RECOVERY = JobKind(
    "ask_recovery", "apps.usecases.recoveries.ask_model", "apps.usecases.recoveries.fail", lane=Lane.LLM
)
STORE_RECOVERY = JobKind("store_recovery", "apps.usecases.recoveries.store_answer", "apps.usecases.recoveries.fail")
REDACT_BRANCH = JobKind("redact_branch", "apps.usecases.branches.redact_branch", "apps.usecases.branches.give_up")
EMPTY_PROJECT = JobKind("delete_project", "apps.usecases.retention.empty_project")
EMPTY_TEAM = JobKind("delete_team", "apps.usecases.retention.empty_team")

EXPIRE = JobKind("expire", "apps.usecases.retention.expire", background=True)
REDACT_AGAIN = JobKind("redact_again", "apps.usecases.reredaction.redact_again", background=True)
REDACT_OUTSIDE = JobKind(
    "redact_outside_incidents", "apps.usecases.reredaction.redact_outside_incidents", background=True
)
REDACT_GUEST_LAYERS = JobKind("redact_guest_layers", "apps.usecases.reredaction.redact_guest_layers", background=True)
INDUCE = JobKind("induce", "apps.usecases.inductions.advance", "apps.usecases.inductions.fail", background=True)
INDUCE_WITH_MODEL = JobKind(
    "induce_with_model",
    "apps.usecases.inductions.ask_model",
    "apps.usecases.inductions.fail",
    background=True,
    lane=Lane.LLM,
)
PLACE_AGAIN = JobKind("place_again", "apps.usecases.inductions.place_again", background=True)
REASSESS_FIX = JobKind("reassess_fix", "apps.usecases.fixes.reassess_stored", background=True)
GROUP_STORED = JobKind("sort_stored", "apps.usecases.upgrades.group_stored", background=True)
INDEX_AGAIN = JobKind("index_again", "apps.usecases.upgrades.index_again", background=True)
SIGN_INCIDENT = JobKind("sign_incident", "apps.usecases.upgrades.sign_stored", background=True)
TRAIN_LOCATOR = JobKind("train_locator", "apps.diagnosis.training.train", background=True)
TRAIN_DETECTOR = JobKind("train_detector", "apps.detection.training.train", background=True)
BUILD_BASELINE = JobKind("build_baseline", "apps.usecases.grouping.rebuild_baseline", background=True)
REGROUP_INCIDENT = JobKind("regroup_incident", "apps.usecases.grouping.regroup_incident", background=True)
REGROUP_DUE = JobKind("regroup_due", "apps.usecases.grouping.regroup_due", background=True)
RECOUNT_PROBLEM = JobKind("recount_problem", "apps.usecases.grouping.recount_problem", background=True)
SCORE_AGAIN = JobKind("score_again", "apps.usecases.judging.score_again", background=True)
THIN_RUNS = JobKind("thin_runs", "apps.usecases.run_retention.thin", background=True)
REDACT_RUNS_AGAIN = JobKind("redact_runs_again", "apps.usecases.reredaction.redact_runs_again", background=True)
ASK_RUBRIC = JobKind(
    "ask_rubric", "apps.usecases.rubrics.ask_model", "apps.usecases.rubrics.fail", background=True, lane=Lane.LLM
)
STORE_JUDGEMENT = JobKind("store_judgement", "apps.usecases.rubrics.store_answer", "apps.usecases.rubrics.fail")
ASK_TITLE = JobKind(
    "ask_title",
    "apps.usecases.problem_titles.ask_model",
    "apps.usecases.problem_titles.give_up",
    background=True,
    lane=Lane.LLM,
)
STORE_TITLE = JobKind(
    "store_title", "apps.usecases.problem_titles.store_answer", "apps.usecases.problem_titles.give_up", background=True
)
PREPARE_EVALUATION = JobKind(
    "prepare_evaluation", "apps.usecases.evaluations.take_step", "apps.usecases.evaluations.give_up", background=True
)
ASK_FOR_EVALUATION = JobKind(
    "ask_for_evaluation",
    "apps.usecases.evaluations.take_step",
    "apps.usecases.evaluations.give_up",
    background=True,
    lane=Lane.LLM,
)
MATCH_SHARED_FIXES = JobKind("match_shared_fixes", "apps.usecases.alerts.match_shared_fixes", background=True)
COUNT_OVERVIEW = JobKind("count_overview", "apps.usecases.overviews.count_again", background=True)
EMBED = JobKind("embed", "apps.retrieval.index.spaces.embed_stored", background=True)

BY_NAME = {kind.name: kind for kind in list(globals().values()) if isinstance(kind, JobKind)}

# django-q2 schedules.
HOURLY = [
    "apps.usecases.uploads.purge_held",
    "apps.usecases.retention.queue_expired",
    "apps.usecases.inductions.start_due",
    "apps.usecases.uploads.purge_without_incidents",
    "apps.usecases.traces.purge_closed",
    "apps.usecases.outcomes.purge_waiting",
    "apps.usecases.rubrics.purge_judgements",
    "apps.usecases.run_retention.queue_projects",
    "apps.runs.tallies.purge_hours",
    "apps.runs.partitions.add_coming",
    "apps.runs.partitions.drop_old",
    "apps.usecases.overviews.queue_large_teams",
    "apps.retrieval.index.cells.sort_due",
    "apps.detection.training.queue_stale",
    "apps.contrast.baselines.queue_stale",
    "apps.usecases.problems.stop_ignoring_due",
    "apps.usecases.shipping.record_findings",
    "apps.usecases.alerts.queue_fix_matching",
    "apps.alerts.outbox.purge",
]
