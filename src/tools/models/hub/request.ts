// One request to the hub, with the proxy, the token and the timeout, which @huggingface/hub leaves to its caller.

import { Agent, fetch, Pool, ProxyAgent, type Dispatcher } from 'undici';
import { HubFailure, PassingFailure, refusalOf } from './failures.js';
import { findToken, hubUrl, proxyFor, timeoutMs, type TimeoutVariable } from './settings.js';

export interface Answer {
  status: number;
  headers: Headers;
  /** Read it, or the connection stays open. */
  body: AsyncIterable<Uint8Array>;
}

/** A connection that was made and lost. One that cannot be made is not tried again. */
const LOST = ['ECONNRESET', 'EPIPE', 'ETIMEDOUT', 'UND_ERR_SOCKET'];
const OWN_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

// A download is redirected to another host, which may have another proxy, or none.
const dispatcher = new Agent({
  factory(origin: string | URL): Dispatcher {
    const uri = proxyFor(String(origin));
    return uri
      ? new ProxyAgent({ uri, proxyTunnel: false, ...OWN_TIMEOUTS })
      : new Pool(origin, OWN_TIMEOUTS);
  },
});

/** Fails unless the status is a success, and whenever the hub is silent for as long as `limit` says. */
export async function request(
  url: string,
  limit: TimeoutVariable,
  headers: Record<string, string> = {},
): Promise<Answer> {
  const { origin, pathname } = new URL(url);
  const shown = origin + pathname;
  // The library takes only tokens that start with hf_, and a mirror's need not.
  const token = origin === new URL(hubUrl()).origin ? findToken() : undefined;
  const ms = timeoutMs(limit);
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), ms).unref();
  const stalled = (): PassingFailure | undefined =>
    silence.signal.aborted
      ? new PassingFailure(`${shown} sent nothing for ${ms / 1000} s (${limit})`)
      : undefined;

  const response = await fetch(url, {
    headers: { ...headers, ...(token && { authorization: `Bearer ${token.value}` }) },
    signal: silence.signal,
    dispatcher,
  }).catch((error: unknown) => {
    clearTimeout(timer);
    throw stalled() ?? unreachable(shown, error);
  });
  if (!response.ok) {
    clearTimeout(timer);
    silence.abort();
    throw refusalOf(shown, response, token);
  }

  async function* body(): AsyncGenerator<Uint8Array> {
    try {
      timer.refresh();
      for await (const chunk of response.body ?? []) {
        timer.refresh();
        yield chunk as Uint8Array;
      }
    } catch {
      throw stalled() ?? new PassingFailure(`The connection to ${shown} was cut`);
    } finally {
      clearTimeout(timer);
    }
  }
  return { status: response.status, headers: response.headers, body: body() };
}

function unreachable(url: string, error: unknown): HubFailure {
  let cause = error as NodeJS.ErrnoException;
  while (cause.cause instanceof Error) cause = cause.cause;
  // A proxy's URL may hold a password.
  const proxy = proxyFor(url).replace(/\/\/.*@/, '//');
  const message = `Cannot reach ${url}${proxy && ` through the proxy ${proxy}`}: ${cause.message || cause.code}`;
  return LOST.includes(cause.code ?? '') ? new PassingFailure(message) : new HubFailure(message);
}
