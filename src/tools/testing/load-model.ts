import type { InferenceRequest } from '../../../protocol/messages.js';
import { encodeBody, parseJsonBytes } from '../../formats/values/media.js';
import { loadMessage, outcomeOf, restRequest, type Outcome } from '../worker-client/batch.js';
import { parseMetricLine } from '../../sdk/metrics/line.js';
import type { Metric } from '../../sdk/metrics/metric.js';
import { prepareModel } from '../models/prepare.js';
import { loadService } from '../../worker/load/load.js';
import type { Frame } from '../../worker/replies/reply-rules.js';

export interface TestRequestOptions {
  headers?: Record<string, string>;
  /** By default a string is `text/plain`, bytes have none, and anything else is JSON. */
  contentType?: string;
}

export interface TestResponse {
  status: number;
  /** By lower-case name. */
  headers: Record<string, string>;
  /** A stream's chunks are joined. */
  body: Buffer;
  text(): string;
  json(): unknown;
}

export interface TestModel {
  predict(body: unknown, options?: TestRequestOptions): Promise<TestResponse>;
  /** Sends the bodies as one batch. */
  batch(bodies: readonly unknown[], options?: TestRequestOptions): Promise<TestResponse[]>;
  /** The text of each chunk, once the stream has ended. Rejects if the request fails before its first. */
  stream(body: unknown, options?: TestRequestOptions): Promise<string[]>;
  /** All that the model has emitted so far. */
  readonly metrics: readonly Metric[];
}

export interface LoadModelOptions {
  /** In place of the model's own. */
  handler?: string;
  envelope?: string;
  batchSize?: number;
}

/** Loads a MODEL into this process, and calls it through the worker's own service, as REST requests. */
export async function loadModel(model: string, options: LoadModelOptions = {}): Promise<TestModel> {
  // As in the worker, for a handler that opens ONNX Runtime itself.
  process.env.ORT_DISABLE_TELEMETRY = '1';
  const metrics: Metric[] = [];
  let frames: Frame[] = [];
  const output = {
    send: (frame: Frame) => Promise.resolve(void frames.push(frame)),
    writeMetrics: (lines: string) =>
      metrics.push(...lines.split('\n').flatMap((line) => parseMetricLine(line) ?? [])),
  };
  const message = loadMessage(
    await prepareModel(model, options.handler),
    options.batchSize ?? 1,
    options.envelope,
  );
  const service = await loadService(message, output, { mode: 'default' });

  // As on the socket, one batch ends before the next begins.
  let previous = Promise.resolve(frames);
  const send = (requests: InferenceRequest[]): Promise<Frame[]> =>
    (previous = previous.then(async () => {
      frames = [];
      await service.predict(requests);
      return frames;
    }));
  const batch: TestModel['batch'] = async (bodies, given) => {
    const requests = bodies.map((body) => requestOf(body, given));
    const answers = await send(requests);
    return requests.map(({ id }) => responseOf(outcomeOf(id, answers)));
  };

  return {
    metrics,
    batch,
    predict: async (body, given) => (await batch([body], given))[0] as TestResponse,
    async stream(body, given) {
      const request = requestOf(body, given);
      const answers = await send([request]);
      const { status, body: error } = outcomeOf(request.id, answers);
      if (status >= 400) throw new Error(`The request failed with ${status}: ${error.toString()}`);
      return answers
        .flatMap(({ responses }) =>
          responses.map((response) => Buffer.from(response.body).toString()),
        )
        .filter(Boolean);
    },
  };
}

function requestOf(
  value: unknown,
  { headers, contentType }: TestRequestOptions = {},
): InferenceRequest {
  const encoded = encodeBody(value, 'compact-json', Infinity);
  return restRequest(
    Buffer.from(encoded.body),
    contentType ?? (typeof value === 'string' ? 'text/plain' : encoded.contentType),
    headers,
  );
}

function responseOf({ status, headers, body }: Outcome): TestResponse {
  return { status, headers, body, text: () => body.toString(), json: () => parseJsonBytes(body) };
}
