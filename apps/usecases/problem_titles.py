"""Having the LLM polish the title of a problem that recurs. Whatever goes wrong, the hub's title stays.

Each call is one job in the model's lane, and a last job redacts and stores the answer.
"""

from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from apps.core import keys
from apps.core.errors import Refusal
from apps.incidents import policies, privacy
from apps.incidents.groups import Problem
from apps.jobs import kinds
from apps.llm import budgets, dialogue
from apps.llm.errors import Failed
from apps.problems import counts, title_prompt
from apps.problems.details import Details
from apps.problems.faults import VAGUE
from apps.problems.models import TitleRequest
from apps.teams import projects
from apps.teams.models import Team

PURPOSE = "title"

MIN_OCCURRENCES = 3
SETTLE_SECONDS = 15  # the hub's own title often changes as the first passed runs are read
MAX_TIMES = 3  # for one problem, if its title goes on changing
MAX_A_DAY = 50  # problems of one team

# Of a team's monthly tokens: what titles may take, and how much may be gone before they stop.
OWN_SHARE = 0.05
USED_SHARE = 0.8

REDACTING = (kinds.REDACT_AGAIN, kinds.REDACT_RUNS_AGAIN, kinds.REDACT_OUTSIDE)


def queue_if_due(locked: Problem) -> None:
    """Once for each title of the hub's. A problem that misses its turn in a storm gets one when it recurs."""
    if not _wants_title(locked):
        return
    request = TitleRequest.objects.filter(problem=locked).first() or TitleRequest(problem=locked)
    if request.is_declined or request.is_waiting or request.times >= MAX_TIMES or request.digest == _digest(locked):
        return
    now = timezone.now()
    if TitleRequest.objects.filter(problem__team=locked.team_id, asked_at__gt=now - timedelta(1)).count() < MAX_A_DAY:
        request.is_waiting, request.asked_at, request.times = True, now, request.times + 1
        request.digest = _digest(locked)
        request.save()
        kinds.ASK_TITLE.enqueue(locked.team_id, [locked.pk], SETTLE_SECONDS)


def decline(locked: Problem) -> None:
    """For good, once a person has chosen its title, even if that is the hub's."""
    TitleRequest.objects.update_or_create(
        problem=locked, defaults={"is_declined": True, "is_waiting": False, "sealed": None}
    )


def ask_model(problem_id: int) -> None:
    """Nothing is locked during the call, so nobody waits for the model."""
    if (request := _waiting(problem_id).select_related("problem__project", "problem__team").first()) is None:
        return
    problem, progress = request.problem, _progress(request)
    is_current = not request.sealed or request.digest == _digest(problem)  # before the first call, any title will do
    if not (is_current and (question := _question(problem)) and _can_afford(problem.team, question)):
        give_up(problem_id)
        return
    try:
        pause = dialogue.ask(problem.team, PURPOSE, question, progress)
    except (Refusal, Failed):
        give_up(problem_id)
        return
    # By `update`, which does not bring back a request that was dropped during the call.
    sealed = keys.seal(progress.model_dump_json().encode())
    if _waiting(problem_id).filter(times=request.times).update(digest=_digest(problem), sealed=sealed):
        (kinds.STORE_TITLE if progress.exchanges else kinds.ASK_TITLE).enqueue(problem.team_id, [problem_id], pause)


def store_answer(problem_id: int) -> None:
    problem = Problem.objects.filter(pk=problem_id, project__deleted_at=None).first()
    if problem is None:
        return
    project = projects.lock(problem.project, shared=True)  # text that is hidden meanwhile must not come back
    policy = policies.policy_of(project)
    counts.lock(project.pk)
    request = _waiting(problem_id).select_related("problem").first()
    if request is None or not (exchanges := _progress(request).exchanges):
        return
    give_up(problem_id)
    problem = request.problem
    if _wants_title(problem) and request.digest == _digest(problem):
        [title] = privacy.redact_texts([exchanges[0].answer["title"]], policy)
        if title != problem.hub_title and title_prompt.keeps_facts(title, problem.hub_title):
            problem.title, problem.title_source = title, Problem.TitleSource.MODEL
            problem.save(update_fields=["title", "title_source"])
    queue_if_due(problem)


def give_up(problem_id: int) -> None:
    _waiting(problem_id).update(is_waiting=False, sealed=None)


def _wants_title(problem: Problem) -> bool:
    return bool(
        settings.LLM_MODEL
        and settings.LLM_TITLES
        and problem.occurrences >= MIN_OCCURRENCES
        and problem.title_source == Problem.TitleSource.HUB
        and problem.kind not in ("", *VAGUE)
        and problem.state in (Problem.State.OPEN, Problem.State.REGRESSED)
        and problem.grouping != Problem.Grouping.OUTDATED
        and not problem.merged_into_id
    )


def _question(problem: Problem) -> dialogue.Question | None:
    """Read anew for each call. None if it is no longer wanted, or the team's text is about to be redacted again."""
    is_redacting = problem.team.jobs.filter(kind__in=[kind.name for kind in REDACTING]).exists()
    if is_redacting or problem.project.deleted_at or not _wants_title(problem):
        return None
    causes = [example.finding.text for example in Details(problem).examples if example.finding]
    return title_prompt.question(problem.hub_title, causes)


def _can_afford(team: Team, question: dialogue.Question) -> bool:
    limits = ((budgets.standing(team), USED_SHARE), (budgets.standing(team, PURPOSE), OWN_SHARE))
    return all(now.tokens_used + question.most_tokens <= share * now.monthly_tokens for now, share in limits)


def _waiting(problem_id: int) -> QuerySet[TitleRequest]:
    return TitleRequest.objects.filter(problem=problem_id, is_waiting=True)


def _progress(request: TitleRequest) -> dialogue.Progress:
    return dialogue.Progress.model_validate_json(keys.unseal(request.sealed) if request.sealed else "{}")


def _digest(problem: Problem) -> str:
    return keys.keyed_digest(problem.hub_title.encode(), "title", problem.project_id)[:32]
