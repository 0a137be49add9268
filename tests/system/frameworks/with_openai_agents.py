from agents import Agent, Runner, function_tool, set_default_openai_api
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

from tests.system.frameworks import shop

shop.set_up_telemetry()
OpenAIAgentsInstrumentor().instrument()  # it replaces the SDK's own exporter
set_default_openai_api("chat_completions")

tools = [function_tool(shop.look_up), function_tool(shop.refund, failure_error_function=lambda _, error: str(error))]
Runner.run_sync(Agent("clerk", instructions=shop.PROMPT, model=shop.MODEL, tools=tools), shop.REQUEST)
