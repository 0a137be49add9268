"""What a method found, as a diagnosis and a fix."""

from collections.abc import Sequence

from apps.core.text import as_text, counted
from apps.diagnosis.leads import Located
from apps.diagnosis.methods import Finding
from apps.fixes.drafts import FixDraft
from apps.incidents.drafts import DiagnosisDraft, Evidence, Method
from apps.incidents.reports import as_report
from apps.incidents.shapes import Event, Stage
from apps.llm.dialogue import Exchange


def of_rules(located: Located) -> DiagnosisDraft:
    marked = len({symptom.position for symptom in located.symptoms})
    explanation = f"Rules marked symptoms at {counted(marked, 'step')}." if marked else "Rules marked no symptom."
    return DiagnosisDraft(method=Method.RULES, explanation=explanation, evidence=located.symptoms)


def of_memory(located: Located) -> DiagnosisDraft:
    top = located.suspects[0]
    reasons = "; ".join(reason.removesuffix(".") for reason in top.reasons)
    explanation = f"The locator gives this step {top.probability:.0%}: {reasons}. {located.basis}"
    return DiagnosisDraft(method=Method.MEMORY, explanation=explanation, position=top.position, agent=top.agent)


def of_model(
    method: Method, model: str, finding: Finding, exchanges: Sequence[Exchange], events: Sequence[Event]
) -> tuple[DiagnosisDraft, FixDraft]:
    """The stages go into a report, where those of an uploaded deep diagnosis are too."""
    draft = DiagnosisDraft(
        method=method,
        source=model,
        explanation=finding.explanation,
        position=finding.position,
        agent=events[finding.position].agent_name,
        failure_mode=finding.failure_mode,
        evidence=[Evidence(position=finding.position, quote=finding.quote)] if finding.quote else [],
    )
    draft.report = as_report(draft, events, [finding.fix])
    draft.report.audit = [_stage(exchange) for exchange in exchanges]
    return draft, FixDraft(summary=finding.fix, change={"directive": finding.fix, "at_step": finding.position})


def _stage(exchange: Exchange) -> Stage:
    answer = exchange.answer
    chosen = {key: answer[key] for key in ("step", "half", "guilty") if key in answer}
    verdict = "".join(f"{key}: {as_text(value) or 'earlier'}. " for key, value in chosen.items()).capitalize()
    said = f"{verdict}{answer.get('reason') or answer.get('explanation', '')}".strip()
    return Stage(stage=exchange.stage, request_summary=exchange.about, response_summary=said, payload=chosen)
