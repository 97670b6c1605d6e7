// One prediction URL, called over connections that are kept open.

import http, { type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { readJsonFile } from '../../formats/values/json-file.js';
import { isRecord } from '../../formats/values/record.js';

export interface EndpointOptions {
  concurrency: number;
  /** In seconds, for a whole reply. */
  timeout: number;
  token?: string;
  keyFile?: string;
  header?: [name: string, value: string][];
  insecure?: boolean;
}

export interface Payload {
  body: Buffer;
  contentType: string;
}

export interface Failure {
  /** What failures are counted by. */
  kind: string;
  message: string;
}

export interface Timing {
  ms: number;
  /** Only for a reply that came as a stream. */
  firstChunkMs?: number;
}

export type Result = ({ failure: Failure } | { timing: Timing; body: Buffer }) & {
  /** Whenever a whole reply came, whatever its status. */
  reply?: { status: number; contentType?: string; body: Buffer };
};

/** A stream's status is sent with its first chunk, so a later failure shows only in its last. */
const ERROR_CHUNK = /\{"error":(\{"code":\d+,"type":"InternalServerException".*})}\n$/;
const ERROR_CHUNK_BYTES = 32_768;
const MAX_MESSAGE_LENGTH = 300;

export class Endpoint {
  readonly token: string | undefined;
  private readonly transport: typeof http | typeof https;
  private readonly agent: http.Agent;
  private readonly headers: OutgoingHttpHeaders;

  constructor(
    private readonly url: URL,
    private readonly options: EndpointOptions,
  ) {
    const token = options.keyFile ? inferenceKeyIn(options.keyFile) : options.token;
    this.token = token;
    this.headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      ...Object.fromEntries(options.header ?? []),
    };
    this.transport = url.protocol === 'https:' ? https : http;
    this.agent = new this.transport.Agent({
      keepAlive: true,
      maxFreeSockets: options.concurrency,
      rejectUnauthorized: !options.insecure,
    });
  }

  /** Times one POST, up to the last byte of its reply. A failure is a result, and is not retried. */
  post({ body, contentType }: Payload): Promise<Result> {
    const { timeout } = this.options;
    return new Promise((resolve) => {
      const start = performance.now();
      const request = this.transport.request(this.url, {
        method: 'POST',
        agent: this.agent,
        headers: { ...(contentType && { 'content-type': contentType }), ...this.headers },
      });
      const end = (result: Result): void => {
        clearTimeout(timer);
        resolve(result);
      };
      const timer = setTimeout(() => {
        end({ failure: { kind: 'timeout', message: `no whole reply within ${timeout} s` } });
        request.destroy();
      }, timeout * 1000);
      const onError = (error: NodeJS.ErrnoException): void => end({ failure: this.lost(error) });

      request.on('error', onError).on('response', (response) => {
        const chunks: Buffer[] = [];
        let firstChunkMs: number | undefined;
        const isStream = response.headers['content-length'] === undefined;
        response.on('error', onError).on('data', (chunk: Buffer) => {
          if (isStream) firstChunkMs ??= performance.now() - start;
          chunks.push(chunk);
        });
        response.on('end', () => {
          const ms = performance.now() - start;
          const { statusCode: status = 0, headers } = response;
          const reply = {
            status,
            contentType: headers['content-type'],
            body: Buffer.concat(chunks),
          };
          const failure = failureIn(status, reply.body, isStream);
          end({
            reply,
            ...(failure ? { failure } : { timing: { ms, firstChunkMs }, body: reply.body }),
          });
        });
      });
      request.end(body);
    });
  }

  close(): void {
    this.agent.destroy();
  }

  private lost({ code = 'connection error', message }: NodeJS.ErrnoException): Failure {
    if (code === 'ECONNREFUSED')
      return { kind: code, message: `nothing listens at ${this.url.host}` };
    const advice = /CERT|_SIGNATURE/.test(code) ? '. --insecure accepts any certificate.' : '';
    return { kind: code, message: excerptOf(message) + advice };
  }
}

function failureIn(status: number, body: Buffer, isStream: boolean): Failure | undefined {
  if (status < 200 || status > 299) {
    const message = messageIn(body.toString());
    const advice = /Token Authorization failed/.test(message)
      ? '. Give the current inference key with --token or --key-file.'
      : '';
    return { kind: `HTTP ${status}`, message: message + advice };
  }
  const error = isStream && ERROR_CHUNK.exec(body.subarray(-ERROR_CHUNK_BYTES).toString())?.[1];
  return error ? { kind: 'stream error', message: messageIn(error) } : undefined;
}

/** The message of the frontend's error shape, else the text itself. */
function messageIn(text: string): string {
  try {
    const { message } = JSON.parse(text) as { message?: unknown };
    return excerptOf(typeof message === 'string' ? message : text);
  } catch {
    return excerptOf(text);
  }
}

/** A server's text as one short line, without the control characters that a terminal would obey. */
export function excerptOf(text: string): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, ' ').trim() || '(no text)';
  return line.length > MAX_MESSAGE_LENGTH ? `${line.slice(0, MAX_MESSAGE_LENGTH)}...` : line;
}

function inferenceKeyIn(path: string): string {
  const keys = readJsonFile(path);
  if (keys === undefined) throw new Error(`The key file ${path} does not exist`);
  const key = isRecord(keys) && isRecord(keys.inference) && keys.inference.key;
  if (typeof key === 'string') return key;
  throw new Error(`${path} has no inference key; expected TorchServe's key_file.json`);
}
