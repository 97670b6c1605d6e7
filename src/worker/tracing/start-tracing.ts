// Sets up OpenTelemetry's SDK, which reads most of the OTEL_* variables itself. Nothing is registered
// globally, so a handler may bring an SDK of its own.

import { setTimeout as sleep } from 'node:timers/promises';
import { getStringFromEnv, getStringListFromEnv, setGlobalErrorHandler } from '@opentelemetry/core';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  type SpanExporter,
} from '@opentelemetry/sdk-trace-base';
import { messageOf } from '../../sdk/handler/errors.js';
import type { Subscriber } from '../../sdk/handler/observer.js';
import { spanSubscriber } from './spans.js';

const NAME = 'torchserve-node';
const FLUSH_MS = 1000;
const WARNING_GAP_MS = 60_000;

export interface Tracing {
  subscriber: Subscriber;
  /** Sends the spans that wait, unless that takes long. Never rejects. */
  flush(): Promise<void>;
}

/**
 * A fault in the variables costs the traces, and not the model.
 *
 * @param currentIds The requests that the running code works for.
 */
export function startTracing(currentIds: () => readonly string[]): Tracing | undefined {
  try {
    const provider = new BasicTracerProvider({
      resource: defaultResource()
        .merge(resourceFromAttributes({ 'service.name': NAME, 'process.pid': process.pid }))
        .merge(detectResources({ detectors: [envDetector] })),
      // It sends in the background, and drops spans once its queue is full.
      spanProcessors: [new BatchSpanProcessor(chosenExporter())],
    });
    warnOfLostSpans();
    if (getStringListFromEnv('OTEL_PROPAGATORS')?.includes('tracecontext') === false)
      console.warn('OTEL_PROPAGATORS is ignored: the worker reads traceparent and tracestate');
    return {
      subscriber: spanSubscriber(provider.getTracer(NAME), currentIds),
      flush: () => Promise.race([provider.shutdown().catch(() => undefined), sleep(FLUSH_MS)]),
    };
  } catch (error) {
    console.warn(`Tracing is off: ${messageOf(error)}`);
    return undefined;
  }
}

function chosenExporter(): SpanExporter {
  const exporters = getStringListFromEnv('OTEL_TRACES_EXPORTER') ?? ['otlp'];
  if (!exporters.some((name) => name.toLowerCase() === 'otlp'))
    throw new Error(`OTEL_TRACES_EXPORTER must be otlp or none, not ${exporters.join(',')}`);
  const protocol = (
    getStringFromEnv('OTEL_EXPORTER_OTLP_TRACES_PROTOCOL') ??
    getStringFromEnv('OTEL_EXPORTER_OTLP_PROTOCOL') ??
    'http/protobuf'
  )
    .trim()
    .toLowerCase();
  if (protocol === 'http/protobuf') return new ProtobufExporter();
  if (protocol === 'http/json') return new JsonExporter();
  throw new Error(
    `the OTLP protocol must be http/protobuf or http/json, not ${protocol}. A collector usually takes those on port 4318.`,
  );
}

function warnOfLostSpans(): void {
  let warnedAt = -Infinity;
  setGlobalErrorHandler((error) => {
    if (performance.now() - warnedAt < WARNING_GAP_MS) return;
    warnedAt = performance.now();
    console.warn(`Spans did not reach the collector: ${messageOf(error)}`);
  });
}
