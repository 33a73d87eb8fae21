"""OpenTelemetry traces and metrics, sent over OTLP/HTTP when the standard `OTEL_*` variables name a collector."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING

from opentelemetry import metrics, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from toolcrib import __version__
from toolcrib.catalog import Tool
from toolcrib.errors import ToolcribError
from toolcrib.gateway import Front, Observer, Paused, RunRecord

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

log = logging.getLogger(__name__)

_BUCKET_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_FLUSH_MILLISECONDS = 2_000
_W3C = TraceContextTextMapPropagator()


@contextlib.asynccontextmanager
async def exporting(front: Front) -> AsyncIterator[None]:
    """The providers are not made global: other libraries' spans would join in, with error texts and URLs."""
    closing = contextlib.ExitStack()
    try:
        if _wanted("TRACES") or _wanted("METRICS"):
            front.observe(Telemetry(_tracer(closing), _meter(closing)))
    except ImportError:
        log.warning("Telemetry needs the `telemetry` extra. In toolcrib's folder, run: pip install '.[telemetry]'")
    try:
        yield
    finally:
        await asyncio.to_thread(closing.close)


class Telemetry(Observer):
    def __init__(self, tracer: trace.Tracer, meter: metrics.Meter) -> None:
        self._tracer = tracer
        self._runs, self._calls = (
            meter.create_histogram(
                f"toolcrib.{name}.duration", "s", explicit_bucket_boundaries_advisory=_BUCKET_SECONDS
            )
            for name in ("run", "call")
        )

    @contextlib.contextmanager
    def turn(self, run: RunRecord, traceparent: str | None) -> Iterator[None]:
        labels: dict[str, str] = {"toolcrib.run.kind": run.kind}
        parent = _W3C.extract({"traceparent": traceparent or ""})
        about = {"toolcrib.run.id": run.id, "toolcrib.caller": run.caller}
        span = self._tracer.start_span(f"run {run.kind}", parent, trace.SpanKind.SERVER, about)
        with _measured(span, self._runs, labels) as found:
            try:
                yield
            finally:
                found["toolcrib.run.status"] = run.status
                if run.error:
                    found["error.type"] = run.error

    @contextlib.contextmanager
    def call(self, tool: Tool) -> Iterator[str | None]:
        labels = {"gen_ai.tool.name": tool.path, "toolcrib.safety": tool.safety}
        about = {"gen_ai.operation.name": "execute_tool"}
        span = self._tracer.start_span(f"execute_tool {tool.path}", kind=trace.SpanKind.CLIENT, attributes=about)
        with _measured(span, self._calls, labels):
            carrier: dict[str, str] = {}
            _W3C.inject(carrier)
            yield carrier.get("traceparent")


@contextlib.contextmanager
def _measured(span: trace.Span, histogram: metrics.Histogram, labels: dict[str, str]) -> Iterator[dict[str, str]]:
    """An error is known by its code alone: its message may quote arguments."""
    began = time.monotonic()
    with trace.use_span(span, end_on_exit=True, record_exception=False, set_status_on_exception=False):
        try:
            yield labels
        except BaseException as error:
            if not isinstance(error, Paused):
                labels["error.type"] = error.code if isinstance(error, ToolcribError) else type(error).__name__
            raise
        finally:
            span.set_attributes(labels)
            if "error.type" in labels:
                span.set_status(trace.StatusCode.ERROR)
            histogram.record(time.monotonic() - began, labels)


def _wanted(signal: str) -> bool:
    named = os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get(f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT")
    return bool(named) and os.environ.get(f"OTEL_{signal}_EXPORTER", "").lower() != "none"


def _resource() -> "Resource":
    from opentelemetry.sdk.resources import Resource

    found = Resource.create({"service.version": __version__})
    unnamed = str(found.attributes["service.name"]).startswith("unknown_service")
    return found.merge(Resource({"service.name": "toolcrib"})) if unnamed else found


def _tracer(closing: contextlib.ExitStack) -> trace.Tracer:
    if not _wanted("TRACES"):
        return trace.NoOpTracer()
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=_resource(), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    closing.callback(provider.shutdown)
    return provider.get_tracer("toolcrib", __version__)


def _meter(closing: contextlib.ExitStack) -> metrics.Meter:
    if not _wanted("METRICS"):
        return metrics.NoOpMeter("toolcrib")
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader

    reader = PeriodicExportingMetricReader(OTLPMetricExporter())
    provider = MeterProvider(metric_readers=[reader], resource=_resource(), shutdown_on_exit=False)
    closing.callback(provider.shutdown, _FLUSH_MILLISECONDS)
    return provider.get_meter("toolcrib", __version__)
