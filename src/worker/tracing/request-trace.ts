import {
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
  type HrTime,
  type Span,
  type TextMapGetter,
  type Tracer,
} from '@opentelemetry/api';
import { millisToHrTime, W3CTraceContextPropagator } from '@opentelemetry/core';
import type { Stage, WatchedRequest } from '../../sdk/handler/observer.js';
import { clientRequestIdOf } from '../../sdk/handler/request-fields.js';
import type { RequestProcessor } from '../../sdk/handler/request-processor.js';

/** A generator runs its model for each token, which would fill the exporter's queue. */
const MAX_CHILDREN = 64;

const PROPAGATOR = new W3CTraceContextPropagator();
const HEADERS: TextMapGetter<RequestProcessor> = {
  get: (processor, name) => processor.getRequestProperty(name),
  keys: (processor) => Object.keys(processor.getRequestProperties()),
};

/** A stage of the handler, or a run of a model file. */
export type Step = { stage: Stage; file?: undefined } | { stage?: undefined; file: string };

/** One request's span, and those below it. */
export class RequestTrace {
  private readonly span: Span;
  /** The children that have not ended, the oldest first. */
  private readonly open = new Map<Span, Step>();
  private children = 0;
  private readonly clockOffset = Date.now() - performance.now();

  constructor(
    private readonly tracer: Tracer,
    modelName: string,
    private readonly request: WatchedRequest,
  ) {
    const { id, kind, processor } = request;
    const attributes = {
      'torchserve.model': modelName,
      'torchserve.request_id': id,
      'torchserve.client_request_id': clientRequestIdOf(processor),
    };
    this.span = tracer.startSpan(
      `${kind} ${modelName}`,
      { kind: SpanKind.SERVER, attributes, startTime: this.now() },
      PROPAGATOR.extract(ROOT_CONTEXT, processor, HEADERS),
    );
  }

  get id(): string {
    return this.span.spanContext().traceId;
  }

  get isSampled(): boolean {
    return this.span.isRecording();
  }

  /** Gives the function that ends the step. */
  begin(step: Step, batchSize: number): ((failed: boolean) => void) | undefined {
    if (++this.children > MAX_CHILDREN) return undefined;
    const span = this.tracer.startSpan(
      step.stage ?? `run ${step.file}`,
      { attributes: { 'torchserve.batch_size': batchSize }, startTime: this.now() },
      trace.setSpan(ROOT_CONTEXT, this.parentOf(step)),
    );
    this.open.set(span, step);
    return (failed) => {
      if (!this.open.delete(span)) return;
      if (failed) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end(this.now());
    };
  }

  end(failed: boolean): void {
    const { span, children } = this;
    const { status } = this.request;
    const at = this.now();
    // A stage of streams goes on for the other requests of its batch.
    for (const child of this.open.keys()) child.end(at);
    this.open.clear();
    span.setAttributes({
      'torchserve.status': status,
      'torchserve.client_left': status === undefined || undefined,
      'torchserve.omitted_spans': children > MAX_CHILDREN ? children - MAX_CHILDREN : undefined,
    });
    // By OpenTelemetry's conventions, a 4xx is no error of the server's.
    if (failed && status !== undefined && status >= 500)
      span.setAttribute('error.type', String(status)).setStatus({ code: SpanStatusCode.ERROR });
    span.end(at);
  }

  /** The SDK starts each span at a whole millisecond, which can put a short one outside its parent. */
  private now(): HrTime {
    return millisToHrTime(this.clockOffset + performance.now());
  }

  /** An `inference` that gave streams is still open during `postprocess`, which is no part of it. */
  private parentOf({ stage }: Step): Span {
    const isPartOfHandle = stage !== undefined && stage !== 'handle';
    const [parent = this.span] =
      [...this.open].findLast(([, other]) =>
        isPartOfHandle ? other.stage === 'handle' : other.stage !== undefined,
      ) ?? [];
    return parent;
  }
}
