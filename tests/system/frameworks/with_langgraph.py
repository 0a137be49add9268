from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_openai import ChatOpenAI
from openinference.instrumentation.langchain import LangChainInstrumentor

from tests.system.frameworks import shop

shop.set_up_telemetry()
LangChainInstrumentor().instrument()

tools, tell_the_model = [shop.look_up, shop.refund], ToolRetryMiddleware(max_retries=0)
agent = create_agent(ChatOpenAI(model=shop.MODEL), tools, system_prompt=shop.PROMPT, middleware=[tell_the_model])
agent.invoke({"messages": [("user", shop.REQUEST)]})
