import { randomUUID } from 'node:crypto';
import { afterAll } from 'vitest';
import { RequestHeaders } from '../../protocol/index.js';
import { WorkerProcess } from '../../src/tools/worker-client/worker-process.js';
import { CLI } from './files.js';

const started: WorkerProcess[] = [];
afterAll(() => Promise.all(started.map((worker) => worker.kill())));

function request(body, headers, contentType, id = randomUUID()) {
  const value = Buffer.from(
    typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
  );
  return {
    id,
    headers: RequestHeaders.from(headers),
    parameters: [{ name: 'body', contentType, value }],
  };
}

/** A REST request. Unless told otherwise, a string is text, a Buffer has no type, and the rest is JSON. */
export function rest(body, headers = {}) {
  const usual =
    typeof body === 'string' ? 'text/plain' : Buffer.isBuffer(body) ? '' : 'application/json';
  return request(
    body,
    { Host: 'localhost', explain: 'False', ...headers },
    headers['Content-Type'] ?? usual,
  );
}

export const grpc = (body) => request(body, {}, '');
export const describeRequest = () =>
  again(request('', { Host: 'localhost', describe: 'True' }, ''));
/** How a request comes back under continuous batching. */
export const again = (sent) => ({ ...sent, parameters: [] });
export const json = (response) => JSON.parse(response.body.toString());
export const header = (response, name) => response.headers.find(([key]) => key === name)?.[1];
export const streamFlag = (response) => header(response, 'ts_stream_next');

/** Starts a real worker process and loads the model in `dir`. `loaded` is its reply. */
export async function startWorker(
  dir,
  { flags = [], env = {}, command = [process.execPath, CLI, 'worker'], ...load } = {},
) {
  const lines: string[] = [];
  const worker = await WorkerProcess.start({
    command,
    flags,
    cwd: dir,
    env,
    onLine: (line) => lines.push(line),
  });
  started.push(worker);
  const { socket } = worker;
  socket.send({
    type: 'load',
    modelName: 'model',
    modelPath: dir,
    batchSize: 8,
    handler: dir,
    gpuId: null,
    envelope: '',
    limitMaxImagePixels: true,
    ...load,
  });
  const loaded = await socket.next();

  const send = (...requests) => socket.send({ type: 'predict', requests });
  const predict = (...requests) => (send(...requests), socket.next());
  return {
    process: worker,
    loaded,
    lines,
    send,
    next: () => socket.next(),
    /** Sends a batch, and gives its first frame. */
    predict,
    /** The response to a batch of one. */
    one: async (sent) => (await predict(sent)).responses[0],
    /** Every frame of a batch, up to where the frontend takes it to be over. */
    async frames(...requests) {
      const frames = [await predict(...requests)];
      while (frames.at(-1).responses.some((response) => streamFlag(response) === 'true'))
        frames.push(await socket.next());
      return frames;
    },
    metrics: () => lines.filter((line) => line.startsWith('[METRICS]')),
    records: () => lines.filter((line) => line.startsWith('{')).map((line) => JSON.parse(line)),
    log() {
      return this.records()
        .map(({ msg }) => msg)
        .join('\n');
    },
  };
}

/** As `startWorker`, for a model that must load. */
export async function serve(dir, options = {}) {
  const worker = await startWorker(dir, options);
  if (worker.loaded.code !== 200) throw new Error(worker.loaded.message);
  return worker;
}

/** What one request received over some frames, as `flag:body`. */
export function chunksFor(sent, frames) {
  return frames
    .flatMap(({ responses }) => responses)
    .filter(({ id }) => id === sent.id)
    .map((response) => `${streamFlag(response) ?? 'plain'}:${response.body}`);
}
