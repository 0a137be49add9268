"""One call of the model for a trial, with the prompts of a real diagnosis."""

from pydantic import BaseModel

from apps.core import keys
from apps.diagnosis import briefing, methods
from apps.evaluation.models import Evaluation, Trial
from apps.evaluation.planning import PURPOSE
from apps.incidents import storage
from apps.incidents.drafts import Method
from apps.lessons import context, making
from apps.llm import client, dialogue
from apps.llm.errors import Declined, Failed, OverBudget, PromptTooLong, QuotaExhausted

# When the model says that a prompt is too long, the room becomes half of that prompt, down to this many bytes.
MIN_ROOM = 6000


class Work(BaseModel):
    """It waits sealed in this form, so a later release must still read it."""

    room: int
    progress: dialogue.Progress = dialogue.Progress()


def take_step(evaluation: Evaluation, trial: Trial) -> float:
    """Changes both and saves neither. Returns the seconds to wait.

    It raises Failed or a Refusal where the evaluation cannot go on, through no fault of this trial's.
    """
    if trial.got_no_reply:
        client.greet()  # a model that answers nothing at all has not failed at this case
        trial.is_done = True
        return 0
    twin = trial.case.trials.filter(
        is_done=True, sources=trial.sources, scores=trial.scores, got_no_reply=False
    ).first()
    if twin:  # with the same prompts, as when no lesson was retrieved
        trial.calls, trial.tokens, trial.cost = twin.calls, twin.tokens, twin.cost
        trial.position, trial.error, trial.is_done, trial.sealed = twin.position, twin.error, True, None
        return 0
    work = Work.model_validate_json(keys.unseal(trial.sealed)) if trial.sealed else Work(room=briefing.full_room())
    before, pause, step = work.progress.model_copy(), 0.0, None
    try:
        if isinstance(step := _resume(evaluation, trial, work), dialogue.Finished):
            trial.position, trial.is_done = step.outcome.position, True
        else:
            _require_tokens(evaluation, step)
            pause = dialogue.ask(evaluation.team, PURPOSE, step, work.progress)
    except QuotaExhausted:
        raise
    except Failed as failure:
        was_asked = isinstance(step, dialogue.Question)
        if isinstance(step, dialogue.Question) and isinstance(failure, PromptTooLong) and work.room > MIN_ROOM:
            work.room = max(MIN_ROOM, min(work.room, len((step.instructions + step.prompt).encode())) // 2)
        else:
            is_about_the_run = isinstance(failure, PromptTooLong | Declined) or work.progress.calls > before.calls
            trial.error, trial.got_no_reply = str(failure), was_asked and not is_about_the_run
            trial.is_done = not trial.got_no_reply
    after = work.progress
    tokens = after.prompt_tokens + after.completion_tokens - before.prompt_tokens - before.completion_tokens
    for spender in (evaluation, trial):
        spender.add_spending(after.calls - before.calls, tokens, (after.cost or 0) - (before.cost or 0))
    trial.sealed = None if trial.is_done or trial.error else keys.seal(work.model_dump_json().encode())
    return pause


def _resume(evaluation: Evaluation, trial: Trial, work: Work) -> dialogue.Question | dialogue.Finished[methods.Finding]:
    """All is read anew for each call, since a lesson can be unshared, and text hidden, while the evaluation runs."""
    team, incident = evaluation.team, trial.case.incident
    trajectory = storage.read_trajectory(incident)
    if not trajectory.events:
        raise Failed("The incident was deleted.")
    lessons = context.block(making.from_incidents(team, trial.sources, dict(trial.scores)))
    suspects = trial.case.suspects if evaluation.suspects else []
    brief = briefing.brief(team, incident, trajectory, suspects, lessons, work.room, runs=evaluation.runs)
    return dialogue.resume(methods.SCRIPTS[Method(evaluation.method)](brief), work.progress)


def _require_tokens(evaluation: Evaluation, question: dialogue.Question) -> None:
    if evaluation.tokens + question.most_tokens > evaluation.max_tokens:
        raise OverBudget(
            f"It has used {evaluation.tokens:,} of its {evaluation.max_tokens:,} tokens, which leaves too few for the "
            "next call. Resume it with a higher limit."
        )
