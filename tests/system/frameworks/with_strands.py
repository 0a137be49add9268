from strands import Agent, tool
from strands.models.openai import OpenAIModel

from tests.system.frameworks import shop

shop.set_up_telemetry()

tools = [tool(shop.look_up), tool(shop.refund)]
Agent(OpenAIModel(model_id=shop.MODEL), tools=tools, system_prompt=shop.PROMPT, name="clerk")(shop.REQUEST)
