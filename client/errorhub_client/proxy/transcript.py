"""Model calls as the steps of a run. Every request repeats the conversation, and each thing in it is one step."""

import json
from collections import Counter
from datetime import UTC, datetime

from errorhub_client.replay.apis import APIS, Act
from errorhub_client.replay.apis.api import INSTRUCTORS, mapping, text_of
from errorhub_client.replay.tape import Call
from errorhub_client.rules.tool_errors import NO_MESSAGE, is_error
from errorhub_client.shapes import Json, JsonObject

GOAL_LENGTH = 2000
SHORTEST_REPEATED_START = 200

Key = tuple[str, ...]


class Transcript:
    def __init__(self) -> None:
        self.steps: list[JsonObject] = []
        self.origins: list[list[Json]] = []
        self.goal: str | None = None
        self.models: Counter[str] = Counter()
        self.usage: Counter[str] = Counter()
        self._shown: Counter[Key] = Counter()  # how often each act stands in the longest conversation so far
        self._unanswered: set[Key] = set()  # the last acts of replies that no request has carried yet
        self._open_calls: list[tuple[Act, JsonObject]] = []
        self._last_said: dict[str, str] = {}

    def add(self, number: int, call: Call, replayed: bool) -> None:
        """Sets the call's position to that of its reply's first step."""
        if call.kind != "model":
            call.position = len(self.steps)
            return
        api, reply = APIS[call.name], mapping(call.result)
        asked, marks = api.asked(call.request), {"replayed": True} if replayed else {}
        self._add_acts(self._news(asked, call), [number, "request"], call.started, marks)
        call.position, error = len(self.steps), failure(call)
        answered = api.answered(reply) if call.status == 200 else []
        self._shown |= Counter(map(_key, asked + answered))
        self._unanswered.update(_key(act) for act in answered[-1:])
        self._add_acts(list(enumerate(answered)), [number, "result"], call.ended, marks)
        if error or not answered:
            outcome = {"event_type": "error", "error": error} if error else {"event_type": "agent.step"}
            self._add_step({"agent_name": "assistant", **outcome}, [number, "result", None], call.ended, marks)
        self._describe(call, self.steps[-1])

    def _news(self, asked: list[Act], call: Call) -> list[tuple[int, Act]]:
        """What follows a reply that no request has carried yet is new, even if the same was said before."""
        last = max((n for n, act in enumerate(asked) if act.role == "assistant" and act.kind != "think"), default=-1)
        if last >= 0 and _key(asked[last]) in self._unanswered:
            self._unanswered.remove(_key(asked[last]))
        elif not (last < 0 and (call.request.get("previous_response_id") or call.request.get("conversation"))):
            last = len(asked)
        news, counts = [], Counter[Key]()
        for index, act in enumerate(asked):
            counts[key := _key(act)] += 1
            is_new = counts[key] > self._shown[key] or (index > last and act.role not in INSTRUCTORS)
            if is_new and act.kind != "think":
                news.append((index, act))
        return news

    def _add_acts(self, acts: list[tuple[int, Act]], origin: list[Json], moment: float, marks: JsonObject) -> None:
        """Words that come with a call are part of its step, as in the runs that the hub reads from other formats."""
        preface = None
        for (index, act), (_, following) in zip(acts, [*acts[1:], (0, None)], strict=False):
            if act.kind == "say" and following and following.kind == "call" and following.role == act.role:
                preface = act.content
            elif act.kind == "result":
                self._add_result(act, [*origin, index], moment, marks)
            elif act.kind == "call":
                sent = {"tool": str(act.tool or "tool"), "arguments": act.content}
                step = {"agent_name": act.role, "event_type": "tool.call", "input": sent, "output": preface}
                self._open_calls.append((act, self._add_step(step, [*origin, index], moment, marks)))
                preface = None
            else:
                kind = "reflection" if act.kind == "think" else "agent.step"
                step = {"agent_name": act.role, "event_type": kind, "output": self._unrepeated(act)}
                self._add_step(step, [*origin, index], moment, marks)
                if act.role == "user" and not self.goal:
                    self.goal = act.content[:GOAL_LENGTH]

    def _add_result(self, act: Act, origin: list[Json], moment: float, marks: JsonObject) -> None:
        """It is as old as its call: a tool that a replayed reply asked for ran before the anchor."""
        step: JsonObject = {"agent_name": str(act.tool or "tool"), "event_type": "tool.result"}
        step |= {"error": act.content or NO_MESSAGE} if is_error(act.content, act.failed) else {"output": act.content}
        answers = (pair for pair in reversed(self._open_calls) if pair[0].call_id == act.call_id)
        if pair := next(answers, None):
            self._open_calls.remove(pair)
            step |= {"agent_name": pair[1]["input"]["tool"], "parent_event_id": pair[1]["event_id"]}
            marks = {"replayed": True} if pair[1]["metadata"].get("replayed") else marks
        self._add_step(step, origin, moment, marks)

    def _unrepeated(self, act: Act) -> str:
        """Some agents keep their whole history in one message, and send it again with more at its end."""
        text: str = act.content
        before, self._last_said[act.role] = self._last_said.get(act.role, ""), text
        has_grown = len(text) > len(before) >= SHORTEST_REPEATED_START and text.startswith(before)
        return text[len(before) :] if has_grown and act.role != "assistant" else text

    def _add_step(self, fields: JsonObject, origin: list[Json], moment: float, marks: JsonObject) -> JsonObject:
        place = {"event_id": f"evt_{len(self.steps)}", "step_index": len(self.steps), "timestamp": written(moment)}
        step = place | {name: value for name, value in fields.items() if value is not None} | {"metadata": dict(marks)}
        self.steps.append(step)
        self.origins.append(origin)
        return step

    def _describe(self, call: Call, last_step: JsonObject) -> None:
        api, reply = APIS[call.name], mapping(call.result)
        model, usage = reply.get("model") or call.request.get("model"), api.tokens(reply)
        used = dict(zip(["input_tokens", "output_tokens"], usage, strict=True)) if any(usage) else {}
        facts = {"model": model, "usage": used, "finish_reason": api.stop_reason(reply), "retries": call.retries}
        last_step["metadata"] |= {name: value for name, value in facts.items() if value}
        last_step["duration_ms"] = round((call.ended - call.started) * 1000)
        self.usage.update(used)
        self.models.update([str(model)] if model else [])


def failure(call: Call) -> str | None:
    """Why the call gave the agent no reply to work with."""
    error = mapping(call.result).get("error")
    message = text_of(mapping(error).get("message") or error)
    if call.status is None:
        return "The agent stopped waiting for the model's reply."
    if call.status >= 300:
        return f"The model's API answered {call.status}: {message or text_of(call.result)}"
    if call.cut_by == "provider":
        return "The model's reply broke off."
    return f"The model's reply ended in an error: {message}" if error else None


def written(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat()


def _key(act: Act) -> Key:
    """An agent may trim the model's words or an old result when it sends them back."""
    if act.kind == "result":
        return act.kind, str(act.call_id or act.tool)
    content = act.content.strip() if isinstance(act.content, str) else json.dumps(act.content or {}, sort_keys=True)
    return act.kind, act.role, str(act.tool), content
