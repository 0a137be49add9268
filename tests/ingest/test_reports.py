import pytest

from apps.ingest.formats.detect import read_body
from tests.support.runs import as_bytes, finding, heuristic_report, report, run

# As LangGraph and `event_list` imports write them: ids repeat, and so do indexes, which start at 1.
EVENTS = [
    {"event_id": "a", "step_index": 1, "agent_name": "planner"},
    {"event_id": "b", "step_index": 2, "agent_name": "planner"},
    {"event_id": "b", "step_index": 3, "agent_name": "search"},
    {"event_id": "c", "step_index": 3, "agent_name": "writer"},
]


def read(*events, **fields):
    reading = read_body(as_bytes(run(*events, **fields)))
    return reading.runs[0].bundle, reading.warnings


@pytest.mark.parametrize(
    ("event_id", "step_index", "agent", "position"),
    [
        ("a", None, None, 0),
        ("b", 3, None, 2),
        ("b", None, "search", 2),
        (None, 1, None, 0),
        (None, 3, "writer", 3),
        ("regenerated", 2, None, 1),
        ("c", 1, None, 3),
    ],
)
def test_the_blamed_step_is_found_though_ids_and_indexes_repeat(event_id, step_index, agent, position):
    bundle, _ = read(*EVENTS, report=report(step=step_index, root_cause_event_id=event_id, root_cause_agent=agent))
    assert bundle.diagnoses[0].position == position


def test_without_step_indexes_the_reports_index_is_a_position():
    bundle, _ = read({"step_index": None}, {"step_index": None}, report=report(step=1))
    assert bundle.diagnoses[0].position == 1


def test_a_report_that_blames_a_missing_step_is_kept_with_a_warning():
    bundle, warnings = read(*EVENTS, report=report(step=9))
    assert (bundle.diagnoses[0].position, bundle.diagnoses[0].explanation) == (None, "It guessed the currency.")
    assert any("does not have" in warning for warning in warnings)


def test_findings_give_evidence_the_mode_at_the_cause_and_fixes():
    findings = [
        finding("system.tool_execution_error", event_id="c", evidence=["500"], suggestion="Retry."),
        finding("action.wrong_tool", event_id="a", evidence=["called search"], suggestion="Ask first."),
    ]
    bundle, _ = read(*EVENTS, report=report(step=1, findings=findings, suggestions=["Ask first.", " "]))
    [diagnosis] = bundle.diagnoses
    assert diagnosis.failure_mode == "action.wrong_tool"
    assert [(item.position, item.quote) for item in diagnosis.evidence] == [(3, "500"), (0, "called search")]
    assert [fix.summary for fix in bundle.fixes] == ["Ask first.", "Retry."]


def test_the_heuristic_report_gives_leads_but_no_cause_and_no_fix():
    bundle, _ = read("a", report=heuristic_report())
    [leads] = bundle.diagnoses
    assert (leads.method, leads.position, leads.failure_mode, bundle.fixes) == ("rules", None, None, [])
    assert [(item.position, item.failure_mode) for item in leads.evidence] == [(0, "planning.inefficient_plan")]
