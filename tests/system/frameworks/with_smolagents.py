from openinference.instrumentation.smolagents import SmolagentsInstrumentor
from smolagents import OpenAIServerModel, ToolCallingAgent, tool

from tests.system.frameworks import shop

shop.set_up_telemetry()
SmolagentsInstrumentor().instrument()

tools = [tool(shop.look_up), tool(shop.refund)]
ToolCallingAgent(tools, OpenAIServerModel(shop.MODEL), instructions=shop.PROMPT, name="clerk").run(shop.REQUEST)
