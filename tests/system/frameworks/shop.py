"""What the agents in this folder share: a task, two tools, and telemetry set up from the usual OTEL_* variables."""

import importlib
import os

from opentelemetry import _logs, trace
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

MODEL, PROMPT, REQUEST = "gpt-4o-mini", "You are a clerk.", "Refund order 7."
FOUND, FAULT, APOLOGY = "Order 7 cost 30 EUR.", "the bank is closed", "I could not refund it."


def look_up(order: int) -> str:
    """Finds an order.

    Args:
        order: Its number.
    """
    return FOUND


def refund(order: int, amount: int) -> str:
    """Pays an order back.

    Args:
        order: Its number.
        amount: In EUR.
    """
    raise ConnectionError(FAULT)


def set_up_telemetry():
    package = f"opentelemetry.exporter.otlp.proto.{os.environ['OTEL_EXPORTER_OTLP_PROTOCOL'].split('/')[0]}"
    spans, logs = TracerProvider(), LoggerProvider()
    spans.add_span_processor(
        BatchSpanProcessor(importlib.import_module(f"{package}.trace_exporter").OTLPSpanExporter())
    )
    exporter = importlib.import_module(f"{package}._log_exporter").OTLPLogExporter()
    logs.add_log_record_processor(BatchLogRecordProcessor(exporter))
    trace.set_tracer_provider(spans)
    _logs.set_logger_provider(logs)
