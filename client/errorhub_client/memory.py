"""The hub as the memory of AgentDebugX's DeepDebugAnalyzer. This module needs the package `agentdebugx`."""

from typing import cast

from agentdebug.diagnose.attribute.deep_memory import MemoryReference
from agentdebug.schema import AgentTrajectory, DiagnosticReport

from errorhub_client.client import Client
from errorhub_client.shapes import JsonObject, Lesson, Result

OLDER_HUBS_RESULTS = 25
WORTH_TRYING = ("verified", "inconclusive", "untested", "not_reproduced")  # the best first


class HubMemoryStore:
    """Implements DeepMemoryStore. The analyser saves every run that it sees, but only `upload=True` sends one."""

    def __init__(
        self,
        hub: Client | None = None,
        *,
        upload: bool = False,
        filters: JsonObject | None = None,
        min_score: float | None = None,
    ) -> None:
        self.hub, self.upload, self.filters, self.min_score = hub or Client(), upload, filters, min_score

    def search_references(self, trajectory: AgentTrajectory, top_k: int = 3) -> list[MemoryReference]:
        """The lessons about the run's fault: three at most, and none unless one probably fits."""
        found = self.hub.retrieve(trajectory=trajectory, k=1, min_lesson_score=self.min_score, filters=self.filters)
        if "lessons" not in found:  # an older hub has only the closest incidents
            results = self.hub.retrieve(trajectory=trajectory, k=OLDER_HUBS_RESULTS, filters=self.filters)["results"]
            return [_reference(_as_lesson(result)) for result in results if result["diagnosis"]][:top_k]
        return [*map(_reference, found["lessons"][:top_k])]

    def save_run(self, trajectory: AgentTrajectory, report: DiagnosticReport) -> None:
        if self.upload:
            self.hub.upload({"trajectory": trajectory, "report": report})


def _reference(lesson: Lesson) -> MemoryReference:
    diagnosis, step, fix = lesson["diagnosis"], lesson["step"], lesson["fix"]
    quotes = [item["quote"] for item in diagnosis["evidence"]] if diagnosis else []
    evidence = [*quotes, step and step["quote"], lesson["observed"]]
    advice = [f"({fix['verdict']}) {fix['summary']}"] if fix else []
    advice += [f"Do not try ({failed['verdict']}): {failed['summary']}" for failed in lesson["do_not_try"]]
    return MemoryReference(
        trajectory_text=_one_line(lesson["sign"] or lesson["title"]),
        description=_one_line(diagnosis["explanation"] if diagnosis else lesson["sign"] or lesson["title"]),
        evidence=list(dict.fromkeys(_one_line(text) for text in evidence if text)),
        suggestion=_one_line(" ".join(advice)),
        score=lesson["score"] or 0,
    )


def _as_lesson(result: Result) -> Lesson:
    fix = next((fix for verdict in WORTH_TRYING for fix in result["fixes"] if fix["verdict"] == verdict), None)
    return cast(Lesson, {**result, "sign": None, "observed": None, "step": None, "fix": fix, "do_not_try": []})


def _one_line(text: str) -> str:
    """The analyser pastes each into a line of its prompt, and another team's text must not start a new one."""
    return " ".join(text.split())
