"""Four ways from a failed run to a directive for the next. Only the first is told where the run went wrong.

The others follow the ideas of Reflexion, CRITIC and AutoManual, with prompts of our own.
"""

from collections.abc import Sequence

from apps.core.types import Json, JsonObject
from apps.detection.outline import outline
from apps.diagnosis.methods import as_in_step
from apps.diagnosis.prompts import Key
from apps.fixes.drafts import FixDraft, Strategy
from apps.fixes.models import Fix
from apps.incidents.models import Diagnosis
from apps.llm.dialogue import BadAnswer, Question, Script, object_schema
from apps.recovery.manual import Rule
from apps.recovery.prompts import Attempt, text_key, words

MOST_CLAIMS = 5
MOST_RULES = 5

SUPPORTED, CONTRADICTED, UNSUPPORTED = FINDINGS = ("supported", "contradicted", "unsupported")
CLAIM = object_schema(
    claim={"type": "string"}, evidence={"type": "string"}, finding={"type": "string", "enum": list(FINDINGS)}
)


def from_diagnosis(attempt: Attempt, diagnosis: Diagnosis, failed: Sequence[Fix]) -> Script[FixDraft]:
    """Names the moment of the mistake in words that the agent can recognise, and what to do then."""
    position = diagnosis.position
    cause: JsonObject = {"guilty_step": position, "cause": diagnosis.explanation if diagnosis.explains else None}
    quotes = [{"evidence": evidence.quote} for evidence in diagnosis.as_draft().evidence if evidence.quote]
    rerun = (yield _diagnose_rerun(attempt, cause["cause"])) if attempt.directive else None
    found: list[JsonObject] = [rerun, {"cause_in_the_first_run": cause["cause"]}] if rerun else [cause, *quotes]
    tried = ({"tried": fix.summary, "verdict": fix.verdict} for fix in failed)
    sections = [
        *attempt.section("diagnosis", "This is where and why it went wrong.", found),
        *attempt.section("failed_fixes", "Reruns have not borne these out. Propose something else.", tried),
    ]
    form = {
        "moment": text_key('the situation just before the mistake, as a clause that starts with "When" or "Before"'),
        "action": text_key("what to do then, as one concrete order that names the tool or the value's source"),
        "check": text_key("how to confirm that it is right before going on, as one order"),
    }
    ask = "Write a directive that prevents this one mistake. Leave alone what went well, and give away no final answer."
    focus = [rerun["guilty_step"]] if rerun else [] if position is None else [position]
    said = yield attempt.question("direct", ask, form, sections=sections, focus=focus)
    directive = f"{said['moment'].rstrip('.,:')}: {_sentences(said['action'], said['check'])}"
    change = {"directive": directive, "at_step": position} | ({"rerun": rerun} if rerun else {})
    return FixDraft(summary=directive, change=change, strategy=Strategy.DIAGNOSIS)


def _diagnose_rerun(attempt: Attempt, first_cause: Json) -> Question:
    """A directive that was ignored needs other words, and one that was followed needs another idea."""
    last = len(attempt.trajectory.events) - 1

    def placed(answer: JsonObject) -> JsonObject:
        step, followed = words(answer.get("step")), answer.get("followed")
        if step not in map(str, range(last + 1)):
            raise BadAnswer(f'"step" must be a number from 0 to {last}.')
        if not isinstance(followed, bool):
            raise BadAnswer('"followed" must be true or false.')
        return {"guilty_step": int(step), "followed_directive": followed}

    form = {
        "cause": text_key("what went wrong this time, and why what it was told did not prevent that"),
        "step": Key("the number of the earliest step that is a mistake", {"type": "integer"}),
        "followed": Key("true if the agent did what it was told, or else false", {"type": "boolean"}),
    }
    lead = "This is why the first run failed. It may have failed for another reason now."
    sections = attempt.section("first_cause", lead, [{"cause": first_cause}] if first_cause else [])
    return attempt.question("diagnose_rerun", "Find out why it failed again.", form, placed, sections)


def reflexion(attempt: Attempt, earlier: Sequence[Fix]) -> Script[FixDraft]:
    """The agent's own account of its failure, with a memory of the last few."""
    memory = ({"reflection": fix.summary, "verdict_of_reruns": fix.verdict} for fix in earlier)
    lead = (
        "These are earlier reflections on it, the latest first. Keep what still holds, and go beyond what did not help."
    )
    form = {
        "reflection": text_key("what I probably did wrong and why, in two or three sentences"),
        "plan": text_key("what I will do differently next time, in one to three concrete sentences"),
    }
    ask = "Take the agent's place, and reflect on the attempt in the first person."
    said = yield attempt.question("reflect", ask, form, sections=attempt.section("reflections", lead, memory))
    directive = _sentences("Your notes on a failed attempt at this task:", said["reflection"], said["plan"])
    return _fix(Strategy.REFLEXION, directive, [said["plan"]])


def critic(attempt: Attempt) -> Script[FixDraft]:
    """Checks the answer against what the tools returned, then revises it. The hub calls no tool itself."""
    run = outline(attempt.trajectory)
    positions = [
        *(call.result_position for call in run.calls),
        *(turn.position for turn in [*run.context, *run.crashes]),
    ]
    evidence = "\n".join(attempt.trajectory.events[p].text for p in positions if p is not None)
    meaning = (
        f'a list of at most {MOST_CLAIMS} objects, each with "claim", "evidence" (a short passage copied exactly from '
        f'a tool\'s result, or "") and "finding" ({", ".join(FINDINGS)})'
    )
    ask = "Check what the agent's final answer and actions claim against what the tools returned."
    form = {"claims": Key(meaning, {"type": "array", "items": CLAIM})}
    claims = (yield attempt.question("critique", ask, form, lambda answer: _claims(answer, evidence)))["claims"]

    doubts = [claim for claim in claims if claim["finding"] != SUPPORTED]
    lead = "Its claims were checked against the tools' results."
    sections = attempt.section("critique", lead, [*doubts, *(claim for claim in claims if claim not in doubts)])
    form = {
        "revision": text_key("the answer or the action as the evidence supports it, or what must be looked up first"),
        "rule": text_key("what to check with which tool before answering, as one order"),
    }
    said = yield attempt.question("revise", "Revise the answer in the light of that.", form, sections=sections)
    lines = [
        "An earlier answer to this task failed.",
        *map(_doubt, doubts),
        f"Revised: {said['revision']}",
        said["rule"],
    ]
    return _fix(Strategy.CRITIC, _sentences(*lines), [said["rule"]])


def automanual(attempt: Attempt, manual: Sequence[Rule]) -> Script[FixDraft]:
    """Picks the rules that apply, and writes one for this failure. It joins the manual once the fix is verified."""
    lines = attempt.fitting({"number": number, "rule": rule.text} for number, rule in enumerate(manual, 1))
    keys = {str(number): rule.key for number, rule in enumerate(manual[: len(lines)], 1)}
    form = {
        "rule": text_key('one rule for tasks of this kind that would have prevented the failure, as "When ..., ..."')
    }
    ask = (
        "You keep a manual of rules for this agent. Write the rule that this attempt teaches, without its particulars."
    )
    if lines:
        meaning = f"the numbers of at most {MOST_RULES} of the manual's rules that bear on this task, or an empty list"
        form = {"applies": Key(meaning, {"type": "array", "items": {"type": "integer"}})} | form
        ask += " If the manual has it already, copy it."
    sections = attempt.section("manual", "Reruns of other tasks have verified these rules.", lines)
    said = yield attempt.question("build_rule", ask, form, lambda answer: _chosen(answer, keys), sections)

    # The manual may have changed since the model read it, so rules are found by key and not by number.
    new = Rule(said["rule"], None)
    rules = [*(rule.text for rule in manual if rule.key in said["applies"] and rule.key != new.key), new.text]
    return _fix(Strategy.AUTOMANUAL, "\n".join(["Follow these rules:", *(f"- {rule}" for rule in rules)]), rules)


def _fix(strategy: Strategy, directive: str, rules: list[str]) -> FixDraft:
    return FixDraft(summary=directive, change={"directive": directive, "rules": rules}, strategy=strategy)


def _sentences(*parts: str) -> str:
    return " ".join(f"{part}." if part[-1].isalnum() else part for part in parts)


def _claims(answer: JsonObject, evidence: str) -> JsonObject:
    listed = answer.get("claims")
    said = [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
    if claims := [_claim(item, evidence) for item in said[:MOST_CLAIMS] if words(item.get("claim"))]:
        return {"claims": claims}
    raise BadAnswer('"claims" must list at least one object with "claim", "evidence" and "finding".')


def _claim(said: JsonObject, evidence: str) -> JsonObject:
    """A finding needs a passage that a tool really returned."""
    quote, finding = as_in_step(words(said.get("evidence")), evidence), words(said.get("finding")).lower()
    finding = finding if quote and finding in FINDINGS else UNSUPPORTED
    return {"claim": words(said["claim"]), "evidence": quote or "", "finding": finding}


def _doubt(claim: JsonObject) -> str:
    if claim["finding"] == CONTRADICTED:
        return f'It claimed "{claim["claim"]}", but a tool returned "{claim["evidence"]}".'
    return f'It claimed "{claim["claim"]}", for which no evidence was found.'


def _chosen(answer: JsonObject, keys: dict[str, str]) -> JsonObject:
    numbers: Json = answer.get("applies", []) if keys else []
    if not isinstance(numbers, list) or not all(str(number) in keys for number in numbers):
        raise BadAnswer(f'"applies" must be a list of numbers from 1 to {len(keys)}, or an empty list.')
    return {"applies": [keys[str(number)] for number in numbers[:MOST_RULES]]}
