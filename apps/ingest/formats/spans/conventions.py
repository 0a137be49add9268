"""Where each convention keeps what a span says. Instrumentations mix them, so all are tried on every span."""

from dataclasses import dataclass, fields

Keys = tuple[str, ...]


@dataclass(frozen=True)
class Convention:
    """Names of attributes. In a measure, `key/field` is a field of the object that an attribute holds."""

    namespaces: Keys = ()  # an attribute in one of these shows that its span is of an agent
    role: Keys = ()
    agent: Keys = ()
    tool: Keys = ()
    call_id: Keys = ()
    instructions: Keys = ()
    prompt: Keys = ()
    tools: Keys = ()  # those on offer
    reply: Keys = ()
    stop: Keys = ()
    input: Keys = ()
    output: Keys = ()
    model: Keys = ()
    input_tokens: Keys = ()
    output_tokens: Keys = ()
    cost: Keys = ()


GEN_AI = Convention(
    namespaces=("gen_ai.",),
    role=("gen_ai.operation.name",),
    agent=("gen_ai.agent.name",),
    tool=("gen_ai.tool.name",),
    call_id=("gen_ai.tool.call.id",),
    instructions=("gen_ai.system_instructions",),
    prompt=("gen_ai.input.messages",),
    tools=("gen_ai.tool.definitions",),
    reply=("gen_ai.output.messages",),
    stop=("gen_ai.response.finish_reasons",),
    input=("gen_ai.tool.call.arguments", "gen_ai.tool.arguments", "gen_ai.tool.args", "gen_ai.retrieval.query.text"),
    output=("gen_ai.tool.call.result", "gen_ai.tool.result", "gen_ai.retrieval.documents"),
    model=("gen_ai.request.model", "gen_ai.response.model"),
    input_tokens=("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
    output_tokens=("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
    cost=("gen_ai.usage.cost",),
)
OPENINFERENCE = Convention(
    namespaces=("openinference.", "llm.", "input.value", "output.value", "tool.name", "retrieval.documents"),
    role=("openinference.span.kind",),
    agent=("agent.name", "graph.node.id"),
    tool=("tool.name",),
    call_id=("tool_call.id", "tool.id"),
    prompt=("llm.input_messages", "llm.prompts"),
    tools=("llm.tools",),
    reply=("llm.output_messages",),
    stop=("llm.finish_reason",),
    input=("input.value",),
    output=("retrieval.documents", "output.value"),
    model=("llm.model_name",),
    input_tokens=("llm.token_count.prompt",),
    output_tokens=("llm.token_count.completion",),
    cost=("llm.cost.total",),
)
OPENLLMETRY = Convention(
    namespaces=("traceloop.",),
    role=("traceloop.span.kind", "llm.request.type"),
    prompt=("gen_ai.prompt",),
    tools=("llm.request.functions",),
    reply=("gen_ai.completion",),
    input=("traceloop.entity.input",),
    output=("traceloop.entity.output",),
)
GOOGLE_ADK = Convention(
    namespaces=("gcp.vertex.agent.",),
    prompt=("gcp.vertex.agent.llm_request",),
    reply=("gcp.vertex.agent.llm_response",),
    input=("gcp.vertex.agent.tool_call_args",),
    output=("gcp.vertex.agent.tool_response",),
)
VERCEL = Convention(
    namespaces=("ai.operationId", "ai.prompt", "ai.toolCall."),
    tool=("ai.toolCall.name",),
    call_id=("ai.toolCall.id",),
    prompt=("ai.prompt.messages",),
    tools=("ai.prompt.tools",),
    stop=("ai.response.finishReason",),
    input=("ai.toolCall.args", "ai.toolCall.input"),
    output=("ai.toolCall.result", "ai.toolCall.output", "ai.response.text", "ai.response.object"),
    model=("ai.model.id",),
    input_tokens=("ai.usage.inputTokens", "ai.usage.promptTokens"),
    output_tokens=("ai.usage.outputTokens", "ai.usage.completionTokens"),
)
PYDANTIC_AI = Convention(input=("tool_arguments",), output=("tool_response", "final_result"), cost=("operation.cost",))
STRANDS = Convention(instructions=("system_prompt",))
LANGFUSE_USAGE = "langfuse.observation.usage_details"
LANGFUSE = Convention(
    namespaces=("langfuse.",),
    role=("langfuse.observation.type",),
    input=("langfuse.observation.input", "langfuse.trace.input"),
    output=("langfuse.observation.output", "langfuse.trace.output"),
    model=("langfuse.observation.model.name",),
    input_tokens=tuple(f"{LANGFUSE_USAGE}/{field}" for field in ("input", "input_tokens", "prompt_tokens")),
    output_tokens=tuple(f"{LANGFUSE_USAGE}/{field}" for field in ("output", "output_tokens", "completion_tokens")),
    cost=("langfuse.observation.cost_details/total",),
)
MLFLOW = Convention(
    namespaces=("mlflow.",),
    role=("mlflow.spanType",),
    tools=("mlflow.chat.tools",),
    input=("mlflow.spanInputs",),
    output=("mlflow.spanOutputs",),
    model=("mlflow.llm.model",),
    input_tokens=("mlflow.chat.tokenUsage/input_tokens",),
    output_tokens=("mlflow.chat.tokenUsage/output_tokens",),
    cost=("mlflow.llm.cost/total_cost",),
)

# The first key that a span has is read. They mostly repeat each other.
ALL = (GEN_AI, VERCEL, PYDANTIC_AI, GOOGLE_ADK, OPENINFERENCE, OPENLLMETRY, STRANDS, LANGFUSE, MLFLOW)
KEYS = Convention(*(tuple(key for each in ALL for key in getattr(each, field.name)) for field in fields(Convention)))
