// What went wrong with a request to the hub, and trying it again.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Token } from './settings.js';

const TRIES = 5;
const FIRST_WAIT_MS = 500;
/** The hub counts requests over five minutes. */
const LONGEST_WAIT_MS = 300_000;
const PASSING_STATUSES = [408, 429, 500, 502, 503, 504];

/** The hub, or the way to it, failed. */
export class HubFailure extends Error {}

/** Another try may succeed. */
export class PassingFailure extends HubFailure {
  /** How long the hub asked us to wait. */
  waitMs?: number;
  /** A download that got further than before starts its count of tries anew. */
  madeProgress = false;
}

export function refusalOf(url: string, response: Response, token: Token | undefined): HubFailure {
  const message = `${url} answered ${response.status}${adviceFor(response, token)}`;
  if (!PASSING_STATUSES.includes(response.status)) return new HubFailure(message);
  return Object.assign(new PassingFailure(message), { waitMs: askedWaitMs(response.headers) });
}

function adviceFor({ status, headers }: Response, token: Token | undefined): string {
  const code = headers.get('x-error-code');
  const access = token ? `that the token in ${token.source} may read it` : undefined;
  if (status === 429)
    return `: too many requests${token ? '' : '. The hub allows more with HF_TOKEN'}`;
  if (code === 'RevisionNotFound') return '. The model has no such branch, tag or commit';
  if (code === 'GatedRepo')
    return `. The model is gated: accept its terms on its page, and ${access ? `check ${access}` : 'set HF_TOKEN'}`;
  if (![401, 403, 404].includes(status)) return '';
  return `. Check the name${access ? `, and ${access}` : '; a private or gated model needs HF_TOKEN'}`;
}

/** The hub itself sends `RateLimit: "api";r=0;t=<seconds>`. */
function askedWaitMs(headers: Headers): number | undefined {
  const asked =
    headers.get('retry-after') ?? /\br=0;\s*t=(\d+)/.exec(headers.get('ratelimit') ?? '')?.[1];
  if (!asked) return undefined;
  const ms = /^[\d.]+$/.test(asked) ? 1000 * Number(asked) : Date.parse(asked) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

/** @param instead Is asked after each failure of the hub's. If it gives a result, that ends the tries. */
export async function withRetries<Result>(
  attempt: () => Promise<Result>,
  instead?: (failure: HubFailure) => Promise<Result | undefined>,
): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (failure) {
      if (!(failure instanceof HubFailure)) throw failure;
      const other = await instead?.(failure);
      if (other !== undefined) return other;
      if (!(failure instanceof PassingFailure)) throw failure;
      if (failure.madeProgress) tries = 1;
      await pause(failure, tries);
    }
  }
}

async function pause(failure: PassingFailure, tries: number): Promise<void> {
  const { message, waitMs = FIRST_WAIT_MS * 2 ** (tries - 1) } = failure;
  const seconds = Math.round(waitMs / 100) / 10;
  if (tries >= TRIES) throw new HubFailure(`${message}. Gave up after ${TRIES} tries.`);
  if (waitMs > LONGEST_WAIT_MS) throw new HubFailure(`${message}. Try again in ${seconds} s.`);
  console.error(`${message}. Trying again in ${seconds} s.`);
  await sleep(waitMs);
}
