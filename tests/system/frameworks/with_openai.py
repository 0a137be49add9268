"""A loop around OpenAI's own client. Its official instrumentation sends the messages as log records."""

import json
import os

from openai import OpenAI
from opentelemetry import trace
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor

from tests.system.frameworks import shop

os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "event_only"
shop.set_up_telemetry()
OpenAIInstrumentor().instrument()

with trace.get_tracer("shop").start_as_current_span("request", attributes={"errorhub.failed": True}):
    messages = [{"role": "system", "content": shop.PROMPT}, {"role": "user", "content": shop.REQUEST}]
    while (
        reply := OpenAI().chat.completions.create(model=shop.MODEL, messages=messages).choices[0].message
    ).tool_calls:
        messages.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            try:
                result = getattr(shop, call.function.name)(**json.loads(call.function.arguments))
            except ConnectionError as error:
                result = f"Error: {error}"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
