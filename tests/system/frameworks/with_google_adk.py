import asyncio

from google.adk.agents import Agent
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner

from tests.system.frameworks import shop

shop.set_up_telemetry()

agent = Agent(
    name="clerk",
    model=LiteLlm(f"openai/{shop.MODEL}"),
    instruction=shop.PROMPT,
    tools=[shop.look_up, shop.refund],
    on_tool_error_callback=lambda error, **_: {"error": str(error)},
)
asyncio.run(InMemoryRunner(agent).run_debug(shop.REQUEST))
