// The variables of Python's huggingface_hub, read as it reads them.

import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { getHFHubCachePath } from '@huggingface/hub';
import { getProxyForUrl } from 'proxy-from-env';

export interface Token {
  value: string;
  /** The variable or the file that it came from. */
  source: string;
}

/** A longer timer would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** In seconds. A mirror may fetch a large file itself before it answers, so downloads get longer than in Python. */
const USUAL_TIMEOUTS = { HF_HUB_ETAG_TIMEOUT: 10, HF_HUB_DOWNLOAD_TIMEOUT: 30 };

export type TimeoutVariable = keyof typeof USUAL_TIMEOUTS;

const isOn = (value: string | undefined): boolean => /^(1|on|yes|true)$/i.test(value ?? '');
const expand = (path: string): string => resolve(path.replace(/^~(?=$|\/)/, homedir()));

export function hubUrl(): string {
  const url = process.env.HF_ENDPOINT || 'https://huggingface.co';
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return url.replace(/\/$/, '');
  throw new Error(`HF_ENDPOINT must be an http or https URL, and is "${url}"`);
}

/** The variable that forbids the network, if one does. */
export function offlineVariable(): string | undefined {
  const name = process.env.HF_HUB_OFFLINE ? 'HF_HUB_OFFLINE' : 'TRANSFORMERS_OFFLINE';
  return isOn(process.env[name]) ? name : undefined;
}

export function standardCache(): string {
  return expand(getHFHubCachePath());
}

/** Empty if there is none. */
export function proxyFor(url: string): string {
  const proxy = getProxyForUrl(url);
  // The library gives a bare host:port the scheme of `url`. To Python and curl, it is plain HTTP.
  const isBare = !Object.values(process.env).includes(proxy);
  return isBare ? proxy.replace(/^https:/, 'http:') : proxy;
}

export function timeoutMs(name: TimeoutVariable): number {
  const seconds = Number(process.env[name] || USUAL_TIMEOUTS[name]);
  if (seconds > 0) return Math.min(1000 * seconds, LONGEST_TIMER_MS);
  throw new Error(`${name} must be a number of seconds above 0, and is "${process.env[name]}"`);
}

export function findToken(): Token | undefined {
  if (isOn(process.env.HF_HUB_DISABLE_IMPLICIT_TOKEN)) return undefined;
  const variable = ['HF_TOKEN', 'HUGGING_FACE_HUB_TOKEN'].find((name) => process.env[name]?.trim());
  const source = variable ?? tokenFile();
  const value = (variable ? process.env[variable] : readIfAble(source))?.trim();
  if (!value) return undefined;
  // The error for a bad header would print it.
  if (/[^!-~]/.test(value)) throw new Error(`The token in ${source} must be one word of ASCII`);
  return { value, source };
}

/** Where `hf auth login` stores it. */
function tokenFile(): string {
  const { HF_TOKEN_PATH: path, HF_HOME: home, XDG_CACHE_HOME: base } = process.env;
  return expand(path || join(home || join(base || '~/.cache', 'huggingface'), 'token'));
}

/** A shared cache may hold another user's token. */
function readIfAble(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return undefined;
  }
}
