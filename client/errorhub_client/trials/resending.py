"""A stand-in for an agent: it sends one recorded prompt to the team's own model, and runs no tool."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from errorhub_client.errors import HubError, NotSignedIn
from errorhub_client.proxy import upstreams
from errorhub_client.replay.plan import Plan
from errorhub_client.rules.tool_errors import is_error
from errorhub_client.shapes import Json, JsonObject
from errorhub_client.transport import Transport, encoded
from errorhub_client.trials.processes import Crashed

Api: TypeAlias = Literal["openai", "anthropic"]

ANTHROPIC_VERSION = "2023-06-01"
ANTHROPIC_REPLY_TOKENS = 4096  # its API demands a limit
RETRIES = 3
NO_ARGUMENTS = {"type": "object", "properties": {}}


class Model:
    """It is reached where the provider's SDK would reach it, with the same key."""

    def __init__(self, api: Api, name: str, timeout: float) -> None:
        self.api, self.name = api, name
        self.key_variable = f"{api.upper()}_API_KEY"
        self._key = key = os.environ.get(self.key_variable, "").strip()
        self._base = upstreams.find(os.environ)[f"{api.upper()}_BASE_URL"]
        self.address = upstreams.shown(self._base)
        headers = {"Content-Type": "application/json"}
        if api == "anthropic":
            headers |= {"anthropic-version": ANTHROPIC_VERSION, "x-api-key": key}
        elif key:
            headers["Authorization"] = f"Bearer {key}"
        self._http = Transport(self.address, headers, timeout, RETRIES)

    def close(self) -> None:
        self._http.close()

    def answer(self, prompt: JsonObject) -> JsonObject:
        """The prompt and the answer are in the form of OpenAI's chat API."""
        asked = {"model": self.name, **{key: prompt.get(key) for key in ("messages", "tools", "temperature")}}
        is_openai = self.api == "openai"
        asked = asked if is_openai else _for_anthropic(asked)
        url = upstreams.target(self._base, "/chat/completions" if is_openai else "/v1/messages", "")
        body = encoded({key: value for key, value in asked.items() if value not in (None, [], "")})
        try:
            reply = self._http.send("POST", str(url), body)
            message = dict(reply["choices"][0]["message"]) if is_openai else _from_anthropic(reply["content"])
            stop = (reply["choices"][0] if is_openai else reply).get("finish_reason" if is_openai else "stop_reason")
        except NotSignedIn:
            raise Crashed(f"{self.address} refuses the key in {self.key_variable}.") from None
        except HubError as error:
            raise Crashed(str(error).replace(self._key, "…") if self._key else str(error)) from None
        except (KeyError, IndexError, TypeError, ValueError):
            raise Crashed(f"{self.address} does not answer as the {self.api} API does.") from None
        if stop in ("length", "max_tokens") or not (message.get("content") or message.get("tool_calls")):
            raise Crashed("The model's reply was empty or cut off.")
        return message


@dataclass(frozen=True)
class ResentPrompt:
    model: Model
    prompt: JsonObject

    def run(self, plan: Plan, folder: Path) -> None:
        write_trace(self.prompt, self.model.answer(self.prompt), Path(plan.trace or ""))


def write_trace(prompt: JsonObject, reply: JsonObject, path: Path) -> None:
    """The prompt's steps are marked as replayed, so a check reads them and blames only the reply."""
    tools: dict[str, str] = {}
    earlier = [step | {"metadata": {"replayed": True}} for each in prompt["messages"] for step in _steps(each, tools)]
    path.write_text(json.dumps({"events": [*earlier, *_steps(reply | {"role": "assistant"}, tools)]}))


def is_prompt(value: Json) -> bool:
    """Whether a user's file can be sent to either API."""
    try:
        _for_anthropic({"tools": None} | value)
        return bool(value["messages"]) and all(isinstance(each.get("content") or "", str) for each in value["messages"])
    except (KeyError, TypeError, AttributeError):
        return False


def with_system(prompt: JsonObject, text: str, *, replacing: bool) -> JsonObject:
    system = [] if replacing else [each["content"] for each in prompt["messages"] if each["role"] == "system"]
    rest = [each for each in prompt["messages"] if each["role"] != "system"]
    return prompt | {"messages": [{"role": "system", "content": "\n\n".join([*system, text])}, *rest]}


def _steps(message: JsonObject, tools: dict[str, str]) -> Iterator[JsonObject]:
    """`tools` gathers the tool of each call's id."""
    role, said = message["role"], message.get("content")
    if role == "tool":
        call = message["tool_call_id"]
        outcome = "error" if is_error(said) else "output"
        yield {
            "agent_name": tools.get(call, "tool"),
            "event_type": "tool.result",
            outcome: said,
            "parent_event_id": call,
        }
    elif said:
        yield {"agent_name": role, "event_type": "agent.step", "output": said}
    for call in message.get("tool_calls") or []:
        tools[call["id"]] = tool = call["function"]["name"]
        sent = {"tool": tool, "arguments": _arguments(call)}
        yield {"event_id": call["id"], "agent_name": role, "event_type": "tool.call", "input": sent}


def _arguments(call: JsonObject) -> Json:
    with contextlib.suppress(ValueError, TypeError):
        return json.loads(call["function"]["arguments"] or "{}")
    return call["function"]["arguments"]


def _for_anthropic(asked: JsonObject) -> JsonObject:
    turns: list[JsonObject] = []
    for message in (each for each in asked["messages"] if each["role"] != "system"):
        role = "assistant" if message["role"] == "assistant" else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += _blocks(message)
    tools = [
        {
            "name": tool["name"],
            "description": tool.get("description", ""),
            "input_schema": tool.get("parameters", NO_ARGUMENTS),
        }
        for tool in (each["function"] for each in asked["tools"] or [])
    ]
    system = "\n\n".join(each["content"] for each in asked["messages"] if each["role"] == "system")
    return asked | {"system": system, "messages": turns, "tools": tools, "max_tokens": ANTHROPIC_REPLY_TOKENS}


def _blocks(message: JsonObject) -> Iterator[JsonObject]:
    if message["role"] == "tool":
        yield {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}
    elif message.get("content"):
        yield {"type": "text", "text": message["content"]}
    for call in message.get("tool_calls") or []:
        sent = _arguments(call)
        given = sent if isinstance(sent, dict) else {"input": sent}
        yield {"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": given}


def _from_anthropic(blocks: list[JsonObject]) -> JsonObject:
    calls = [
        {"id": block["id"], "function": {"name": block["name"], "arguments": json.dumps(block["input"])}}
        for block in blocks
        if block["type"] == "tool_use"
    ]
    return {"content": "".join(block["text"] for block in blocks if block["type"] == "text"), "tool_calls": calls}
