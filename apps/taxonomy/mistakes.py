"""Kinds of mistake that any agent can make. A category is named after the one that its causes are most like."""

from typing import NamedTuple

from apps.retrieval.features import concepts


class Mistake(NamedTuple):
    name: str
    description: str
    seed: str  # the nearest
    concept: str | None = None  # the jargon that names it


# Categories and faults store these keys, so none may change.
MISTAKES = {
    "invented": Mistake(
        "Made things up",
        "It made up a fact, data or a result that no source gave it.",
        "memory.hallucination",
        "invented",
    ),
    "forgot": Mistake(
        "Forgot what it was told",
        "It forgot or lost track of something that it had been told earlier.",
        "memory.retrieval_failure",
        "forgot",
    ),
    "assumed": Mistake(
        "Acted on an assumption",
        "It assumed or guessed something that it did not know.",
        "verification.missing_task_validation",
        "assumed",
    ),
    "unchecked": Mistake(
        "Did not check a result",
        "It accepted a result without verifying that it was right.",
        "verification.missing_task_validation",
        "unchecked",
    ),
    "unread": Mistake(
        "Did not read the source",
        "It went on without opening or reading the file, page or record.",
        "observation.ignored",
        "unread",
    ),
    "misread": Mistake(
        "Misread what a tool returned",
        "It misread or misinterpreted the output of a tool.",
        "observation.misread",
        "misread",
    ),
    "wrong_item": Mistake(
        "Picked the wrong item",
        "It selected or acted on another record, item or option than the one that was meant.",
        "observation.grounding_fail",
    ),
    "outdated": Mistake(
        "Used outdated information",
        "It acted on stale information, or before the result was ready.",
        "observation.timing",
        "outdated",
    ),
    "perception": Mistake(
        "Misperceived an image or a recording",
        "It saw or heard wrongly what was in an image, a video or a recording.",
        "multimodal.perception_error",
    ),
    "disobeyed": Mistake(
        "Broke a rule or an instruction",
        "It ignored an instruction, a rule or a condition of the request.",
        "planning.constraint_ignorance",
        "disobeyed",
    ),
    "unconfirmed": Mistake(
        "Acted without asking the user",
        "It went ahead without asking the user for consent or for a detail that it needed.",
        "planning.constraint_ignorance",
    ),
    "unwanted_change": Mistake(
        "Made a change that was not wanted",
        "It changed something that it should have left as it was.",
        "planning.constraint_ignorance",
    ),
    "misunderstood": Mistake(
        "Misunderstood the request",
        "It misunderstood what the user wanted, and planned for another goal.",
        "planning.constraint_ignorance",
    ),
    "unclear": Mistake(
        "Worked from an unclear request",
        "The user's request was ambiguous, wrong or left out what was needed.",
        "planning.impossible_action",
        "unclear request",
    ),
    "unable": Mistake(
        "Tried what it cannot do",
        "It attempted something unsupported, for which it has no tool or access.",
        "planning.impossible_action",
        "unable",
    ),
    "looped": Mistake(
        "Repeated itself without progress",
        "It looped or repeated the same action without getting closer.",
        "planning.inefficient_plan",
        "looped",
    ),
    "off_topic": Mistake(
        "Strayed from the task",
        "It followed something irrelevant to the task.",
        "planning.inefficient_plan",
        "off topic",
    ),
    "missing_step": Mistake(
        "Left out a needed step", "It skipped a step that the task required.", "verification.premature_stop"
    ),
    "incomplete": Mistake(
        "Settled for incomplete work",
        "It delivered or relied on only a part of what was needed.",
        "verification.premature_stop",
        "incomplete",
    ),
    "stopped": Mistake(
        "Stopped too early",
        "It gave up or ended before the work was done.",
        "verification.premature_stop",
        "stopped early",
    ),
    "hand_over": Mistake(
        "Handed over what it should have done",
        "It transferred the request to a person, though it could have served it.",
        "verification.premature_stop",
    ),
    "not_found": Mistake(
        "Did not find the information",
        "It failed to find or retrieve the information that it needed.",
        "memory.retrieval_failure",
    ),
    "false_success": Mistake(
        "Claimed a success that it did not have",
        "It said that the task was done when it was not.",
        "reflection.progress_misjudge",
    ),
    "wrong_answer": Mistake(
        "Gave a wrong answer", "Its answer states something other than what is true.", "observation.misread"
    ),
    "miscalculated": Mistake(
        "Miscalculated", "It made an error in a calculation or a count.", "observation.misread", "miscalculated"
    ),
    "reasoning": Mistake(
        "Drew a wrong conclusion",
        "Its reasoning was faulty, or it blamed the wrong cause.",
        "reflection.causal_misattribution",
    ),
    "bad_code": Mistake(
        "Wrote faulty code", "The code or query that it wrote has a bug.", "system.tool_execution_error"
    ),
    "careless_coding": Mistake(
        "Changed code carelessly",
        "It edited code without reproducing the bug or running the tests.",
        "verification.missing_task_validation",
    ),
    "wrong_tool": Mistake("Chose the wrong tool", "It chose the wrong tool for the job.", "action.wrong_tool"),
    "wrong_argument": Mistake(
        "Called a tool with a wrong argument",
        "It called the right tool with a wrong or missing argument.",
        "action.parameter_error",
        "wrong call",
    ),
    "malformed": Mistake(
        "Wrote malformed output",
        "Its call or its output was malformed, and could not be parsed.",
        "action.format_error",
        "malformed",
    ),
    "error": Mistake(
        "Did not get past an error",
        "A tool or the system crashed or returned an error, and the run did not recover.",
        "system.tool_execution_error",
    ),
    "blocked": Mistake(
        "Was denied access",
        "A site or a service refused it, or demanded a login or proof of being human.",
        "system.environment_error",
        "blocked",
    ),
    "filtered": Mistake(
        "Was stopped by a safety filter",
        "The prompt was refused as a violation of the provider's content policy.",
        "system.llm_limit",
        "blocked",
    ),
    "throttled": Mistake(
        "Hit a rate limit or a quota", "A rate limit or a quota stopped it.", "system.llm_limit", "throttled"
    ),
    "out_of_context": Mistake(
        "Ran out of context",
        "The prompt or the reply was longer than the model's limit.",
        "system.llm_limit",
        "out of context",
    ),
    "timed_out": Mistake(
        "Timed out", "A service was down or did not answer in time.", "system.environment_error", "timed out"
    ),
    "lost_in_handoff": Mistake(
        "Lost information between agents",
        "A message was lost or garbled in a hand-off or a delegation.",
        "multiagent.handoff_loss",
    ),
}

# By the kind of what the hub finds by itself. The other kinds name no cause.
OF_FINDING = {
    "check": "disobeyed",
    "error": "error",
    "false_success": "false_success",
    "loop": "looped",
    "unwanted_change": "unwanted_change",
    "wrong_argument": "wrong_argument",
    "missing_step": "missing_step",
    "hand_over": "hand_over",
    "wrong_answer": "wrong_answer",
    "no_answer": "stopped",
    "habit": "careless_coding",
}
OF_ERROR = ("throttled", "out_of_context", "timed_out", "blocked", "malformed")


def of_fault(kind: str, title: str) -> str:
    """Empty for a fault that the hub could not explain."""
    named = concepts.named_in(title) if kind == "error" else []
    return next((key for key in OF_ERROR if MISTAKES[key].concept in named), OF_FINDING.get(kind, ""))
