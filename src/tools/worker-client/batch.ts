import { v7 as uuid } from 'uuid';
import { RequestHeaders } from '../../../protocol/headers.js';
import type {
  InferenceRequest,
  InferenceResponse,
  LoadMessage,
  Reply,
} from '../../../protocol/messages.js';
import type { ModelConfig } from '../../formats/model-dir/model-config.js';
import type { WorkerSocket } from './worker-socket.js';

const SLOW_LOAD_MS = 3000;

/** Undefined for a plain reply; otherwise whether more chunks follow. */
export function streamsOn({ headers }: InferenceResponse<unknown>): boolean | undefined {
  const header = headers.find(([name]) => name === 'ts_stream_next');
  return header && header[1] === 'true';
}

export function loadMessage(
  model: { name: string; dir: string; handler: string },
  batchSize: number,
  envelope = '',
  { deviceType, deviceIds }: ModelConfig = {},
): LoadMessage {
  const { name: modelName, dir: modelPath, handler } = model;
  return {
    type: 'load',
    modelName,
    modelPath,
    batchSize,
    handler,
    gpuId: /^gpu$/i.test(deviceType as string)
      ? ((deviceIds as number[] | undefined)?.[0] ?? 0)
      : null,
    envelope,
    limitMaxImagePixels: true,
  };
}

/** Rejects if `work` outlasts one of the model config's timeouts, whose default is the frontend's. */
export function within<Result>(
  setting: string,
  given: number | undefined,
  work: Promise<Result>,
): Promise<Result> {
  const seconds = given || 120;
  return new Promise((resolve, reject) => {
    const late = (): void =>
      reject(new Error(`no answer came within its ${setting} of ${seconds} s`));
    const timer = setTimeout(late, Math.min(seconds * 1000, 2 ** 31 - 1));
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

export async function load(
  socket: WorkerSocket,
  message: LoadMessage,
  startupTimeout: number | undefined,
): Promise<void> {
  socket.send(message);
  const notice = setTimeout(
    () => console.error(`[${message.modelName}] Still loading...`),
    SLOW_LOAD_MS,
  );
  const failure = await within('startupTimeout', startupTimeout, socket.next()).then(
    (reply) => (reply.code === 200 ? undefined : reply.message),
    (error: unknown) => (error as Error).message,
  );
  clearTimeout(notice);
  if (failure !== undefined) throw new Error(`Cannot load ${message.modelName}: ${failure}`);
}

/** What the frontend makes of a REST call to `/predictions`. */
export function restRequest(
  body: Buffer,
  contentType: string,
  headers: Record<string, string> = {},
): InferenceRequest {
  const all = {
    Host: 'localhost',
    ...(contentType && { 'Content-Type': contentType }),
    explain: 'False',
    url_path: '',
    ...headers,
  };
  return {
    id: uuid(),
    headers: RequestHeaders.from(all),
    parameters: [{ name: 'body', contentType, value: body }],
  };
}

export function describeRequest(): InferenceRequest {
  return {
    id: uuid(),
    headers: RequestHeaders.from({ Host: 'localhost', describe: 'True' }),
    parameters: [],
  };
}

/**
 * Sends one batch, and gives its frames until every request is answered. With `staggers` and
 * continuous batching, the last of three or more requests joins at the second step.
 */
export async function* framesOf(
  socket: WorkerSocket,
  batch: InferenceRequest[],
  { continuousBatching: continuous, responseTimeout }: ModelConfig,
  staggers = false,
): AsyncGenerator<Reply> {
  const late = staggers && continuous && batch.length > 2 ? batch.at(-1) : undefined;
  const open = new Map(
    batch.flatMap((request) => (request === late ? [] : [[request.id, request]])),
  );
  for (let isFirst = true; open.size > 0; isFirst = false) {
    if (isFirst || continuous) socket.send({ type: 'predict', requests: [...open.values()] });
    const reply = await within('responseTimeout', responseTimeout, socket.next());
    yield reply;
    if (reply.code !== 200) return;
    for (const response of reply.responses) {
      const request = open.get(response.id);
      if (request && streamsOn(response)) open.set(response.id, { ...request, parameters: [] });
      else open.delete(response.id);
    }
    if (isFirst && late) open.set(late.id, late);
  }
}

export interface Outcome {
  status: number;
  headers: Record<string, string>;
  body: Buffer;
  /** Also for a stream that ended with an error chunk, whose status is 200. */
  failed: boolean;
}

/** What a REST client would have received from these frames. */
export function outcomeOf(id: string, frames: readonly Reply<Uint8Array | string>[]): Outcome {
  const refusal = frames.find(({ code }) => code !== 200);
  const own = frames
    .filter(({ code }) => code === 200)
    .flatMap(({ responses }) => responses.filter((response) => response.id === id));
  // Under continuous batching, a frame's code can come after some of the batch have their answers.
  if (refusal && own.every((response) => streamsOn(response))) {
    const error = { code: refusal.code, type: 'InternalServerException', message: refusal.message };
    return {
      status: refusal.code,
      headers: { 'content-type': 'application/json' },
      body: Buffer.from(`${JSON.stringify(error, null, 2)}\n`),
      failed: true,
    };
  }
  const { status = 500, contentType = '', headers = [] } = own[0] ?? {};
  const chunks = own.map(({ body }) => Buffer.from(body));
  const endsInError =
    own.length > 1 &&
    /\{"error":\{"code":\d+,"type":"InternalServerException".*}}\n$/.test(String(chunks.at(-1)));
  return {
    status,
    headers: Object.fromEntries(
      [...(contentType ? [['content-type', contentType] as const] : []), ...headers].map(
        ([name, value]) => [name.toLowerCase(), value],
      ),
    ),
    body: Buffer.concat(chunks),
    failed: status >= 400 || endsInError,
  };
}
