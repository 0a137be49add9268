import functools

from pydantic_ai import Agent, ModelRetry

from tests.system.frameworks import shop

shop.set_up_telemetry()
Agent.instrument_all()


@functools.wraps(shop.refund)
def refund(**arguments):
    try:
        return shop.refund(**arguments)
    except ConnectionError as error:
        raise ModelRetry(str(error)) from error


Agent(f"openai-chat:{shop.MODEL}", name="clerk", instructions=shop.PROMPT, tools=[shop.look_up, refund]).run_sync(
    shop.REQUEST
)
