"""AutoGen's spans hold no messages, so its model client is instrumented too, here by OpenLLMetry."""

import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient
from opentelemetry.instrumentation.openai import OpenAIInstrumentor

from tests.system.frameworks import shop

shop.set_up_telemetry()
OpenAIInstrumentor().instrument()

model, tools = OpenAIChatCompletionClient(model=shop.MODEL), [shop.look_up, shop.refund]
agent = AssistantAgent("clerk", model, tools=tools, system_message=shop.PROMPT, max_tool_iterations=5)
asyncio.run(agent.run(task=shop.REQUEST))
