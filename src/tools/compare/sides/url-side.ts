// A running model's prediction URL. Its server forms the batches, from requests that are sent at once.

import { Endpoint, type EndpointOptions, type Result } from '../../measure/endpoint.js';
import type { Answer, Side } from '../side.js';

export type UrlSideOptions = Partial<EndpointOptions>;

/** A server may close a connection that has lain idle, just as the next request takes it. */
const MAX_IDLE_MS = 2000;
/** TorchServe's keys are this long. A shorter one could be any part of a good answer. */
const LEAST_SECRET_LENGTH = 8;

export function urlSide(url: URL, options: UrlSideOptions = {}): Side {
  const { concurrency = 8, timeout = 120 } = options;
  const endpoint = new Endpoint(url, { ...options, concurrency, timeout });
  const credentials = new Map(options.header).get('authorization')?.split(' ').at(-1);
  const secrets = [endpoint.token, credentials, url.password].filter(
    (secret): secret is string => !!secret,
  );
  let lastUse = 0;

  const answerOf = (result: Result): Answer => {
    const { reply } = result;
    const failure = 'failure' in result ? result.failure : undefined;
    if (!reply) throw new Error(failure?.message);
    if (reply.status === 401 || /Token Authorization failed/.test(failure?.message ?? '')) {
      throw new Error(
        `the server ${endpoint.token ? 'refused the token' : 'wants a token'}. Give its current inference key with --token or --key-file, or for one side with --old-token or --new-token.`,
      );
    }
    // A server may repeat a request's headers, and the report quotes its answers.
    const body = secrets
      .filter((secret) => failure || secret.length >= LEAST_SECRET_LENGTH)
      .reduce(withoutSecret, reply.body);
    return { ...reply, body, failed: failure !== undefined };
  };

  return {
    // Without a password or a query, which may hold a key.
    name: url.origin + url.pathname,
    batchSize: concurrency,
    async send(batch) {
      if (performance.now() - lastUse > MAX_IDLE_MS) endpoint.close();
      const results = await Promise.all(batch.map((sample) => endpoint.post(sample)));
      lastUse = performance.now();
      return results.map(answerOf);
    },
    memory: () => undefined,
    close: () => Promise.resolve(endpoint.close()),
  };
}

function withoutSecret(body: Buffer, secret: string): Buffer {
  if (!body.includes(secret, 0, 'latin1')) return body;
  return Buffer.from(body.toString('latin1').replaceAll(secret, '<token>'), 'latin1');
}
