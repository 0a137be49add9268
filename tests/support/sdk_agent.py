"""An agent as people write them, on the real SDKs. It knows nothing of Error Hub.

python sdk_agent.py API[,API] WAY...    where an API is chat, responses or messages, and a WAY is such as async+stream
"""

import asyncio
import inspect
import itertools
import json
import sys

SYSTEM = "You are a shop's clerk."
TASK = "Refund order 7."
TOOLS = {
    "look_up": lambda order: json.dumps({"id": order, "total": 30}),
    "refund": lambda order: "Error: ledger closed",
}
SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}}


class Agent:
    def __init__(self, api, way="", client=None, system=SYSTEM, tools=TOOLS, **settings):
        self.api, self.streams, self.chains = api, "stream" in way, "chain" in way
        self.system, self.tools, self.settings = system, tools, {"model": "scripted-1"} | settings
        self.client = client or connect(api, way)

    def run(self, task=TASK):
        """Returns the model's last words."""
        return asyncio.run(getattr(self, self.api)([{"role": "user", "content": task}]))

    async def chat(self, messages):
        messages.insert(0, {"role": "system", "content": self.system})
        tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in self.tools]
        while True:
            reply = await self._ask(self.client.chat.completions, "completion", messages=messages, tools=tools)
            messages.append(said := reply.choices[0].message)
            if not said.tool_calls:
                return said.content
            for call in said.tool_calls:
                result = self.tools[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    async def responses(self, items):
        tools, chain = [{"type": "function", "name": name, "parameters": SCHEMA} for name in self.tools], {}
        while True:
            request = {"instructions": self.system, "input": items, "tools": tools, **chain}
            reply = await self._ask(self.client.responses, "response", **request)
            items, chain = ([], {"previous_response_id": reply.id}) if self.chains else (items + reply.output, {})
            if not (calls := [item for item in reply.output if item.type == "function_call"]):
                return reply.output_text
            for call in calls:
                result = self.tools[call.name](**json.loads(call.arguments))
                items.append({"type": "function_call_output", "call_id": call.call_id, "output": result})

    async def messages(self, messages):
        request = {"system": self.system, "tools": [{"name": name, "input_schema": SCHEMA} for name in self.tools]}
        while True:
            reply = await self._ask(self.client.messages, "message", messages=messages, max_tokens=99, **request)
            if not (calls := [block for block in reply.content if block.type == "tool_use"]):
                return reply.content[-1].text
            results = [
                {"type": "tool_result", "tool_use_id": call.id, "content": self.tools[call.name](**call.input)}
                for call in calls
            ]
            messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]

    async def _ask(self, resource, kind, **request):
        if not self.streams:
            return await _awaited(resource.create(**request, **self.settings))
        manager = resource.stream(**request, **self.settings)
        if hasattr(manager, "__aenter__"):
            async with manager as stream:
                return await getattr(stream, f"get_final_{kind}")()
        with manager as stream:
            return getattr(stream, f"get_final_{kind}")()


def connect(api, way="", **options):
    if api == "messages":
        import anthropic

        return (anthropic.AsyncAnthropic if "async" in way else anthropic.Anthropic)(**options)
    import openai

    return (openai.AsyncOpenAI if "async" in way else openai.OpenAI)(**options)


async def _awaited(value):
    return await value if inspect.isawaitable(value) else value


if __name__ == "__main__":
    for name, given in itertools.product(sys.argv[1].split(","), sys.argv[2:]):
        print(Agent(name, given).run(f"{TASK} ({name}, {given})"))
