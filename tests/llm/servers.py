"""Servers that behave as the providers' own do, and a way to put one question to them."""

import json

from apps.llm import dialogue
from apps.teams.models import Team
from tests.support.scripted import Reply, Server

ANSWER = {"step": 2}
SCHEMA = dialogue.object_schema(step={"type": "integer"})


def ask(prompt="Which step?", progress=None):
    """Until there is an answer, with no pauses."""
    progress = progress or dialogue.Progress()
    question = dialogue.Question("only", "", "Reply in JSON.", prompt, dict, SCHEMA)
    while not progress.exchanges:
        dialogue.ask(Team.objects.get(), "test", question, progress)
    return progress


def bodies(server):
    return [body for body in map(json.loads, server.requests) if "name" not in body]  # that is Ollama's /api/show


def completion(message=None, finish="stop", read=10, written=5, thought=0, **more):
    message = {"role": "assistant", "content": json.dumps(ANSWER)} | (message or {})
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    usage["completion_tokens_details"] = {"reasoning_tokens": thought}
    choices = [{"index": 0, "message": message, "finish_reason": finish}]
    return Reply({"id": "c", "object": "chat.completion", "model": "m", "choices": choices, "usage": usage, **more})


def error(status, message, code=None, param=None, **headers):
    body = {"message": message, "type": code or "invalid_request_error", "param": param, "code": code}
    return Reply({"error": body}, status, headers)


class Reasoner(Server):
    """A reasoning model of OpenAI's or Azure's. Its thinking is hidden, and counts against the cap."""

    def __init__(self, thinking):
        super().__init__(self.reply)
        self.thinking = thinking

    def reply(self, request):
        asked = json.loads(request)
        if "max_tokens" in asked:
            said = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
            return error(400, f"Unsupported parameter: {said}", "unsupported_parameter", "max_tokens")
        if asked.get("temperature", 1) != 1:
            said = "'temperature' does not support 0 with this model. Only the default (1) value is supported."
            return error(400, f"Unsupported value: {said}", "unsupported_value", "temperature")
        cap = asked["max_completion_tokens"]
        if cap <= self.thinking:
            return completion({"content": ""}, "length", written=cap, thought=cap)
        return completion(written=self.thinking + 5, thought=self.thinking)


class Ollama(Server):
    """Its context is 4,096 tokens unless `num_ctx` says more, and never more than the model was trained for.

    It cuts a longer prompt and says nothing. Only the native API takes `num_ctx`, and only newer releases `truncate`.
    """

    def __init__(self, trained=131_072, knows_truncate=True, cuts_to=lambda context: context, answer=ANSWER):
        super().__init__(self.reply)
        self.trained, self.knows_truncate, self.cuts_to, self.says = trained, knows_truncate, cuts_to, answer
        self.was_cut = []

    def reply(self, request):
        asked = json.loads(request)
        if "messages" not in asked:
            return Reply({"model_info": {"llama.context_length": self.trained}})
        tokens = sum(len(message["content"]) for message in asked["messages"]) // 4
        context = min(self.trained, asked.get("options", {}).get("num_ctx", 4096))
        if tokens > context and self.knows_truncate and asked.get("truncate") is False:
            return Reply({"error": "the input length exceeds the context length"}, 400)
        self.was_cut.append(tokens > context)
        read = self.cuts_to(context) if tokens > context else tokens
        message = {"role": "assistant", "content": json.dumps(self.says)}
        if "options" not in asked:
            return completion(message, read=read, system_fingerprint="fp_ollama")
        counts = {"prompt_eval_count": read, "eval_count": 5}
        return Reply({"model": asked["model"], "message": message, "done": True, "done_reason": "stop", **counts})
