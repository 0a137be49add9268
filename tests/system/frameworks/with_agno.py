from agno.agent import Agent
from agno.models.openai import OpenAIChat
from openinference.instrumentation.agno import AgnoInstrumentor

from tests.system.frameworks import shop

shop.set_up_telemetry()
AgnoInstrumentor().instrument()

tools = [shop.look_up, shop.refund]
Agent(name="clerk", model=OpenAIChat(shop.MODEL), tools=tools, instructions=shop.PROMPT, telemetry=False).run(
    shop.REQUEST
)
