// Asks the hub which commit a revision is, and which files that has.

import { buffer } from 'node:stream/consumers';
import { listFiles, modelInfo } from '@huggingface/hub';
import { addressText, isCommit, staysInside, type HubAddress } from './address.js';
import { HubFailure } from './failures.js';
import { request } from './request.js';
import { hubUrl } from './settings.js';

export interface HubFile {
  name: string;
  size: number;
  /** The SHA-256 of a large file, or Git's SHA-1 of a small one. A gated model hides it from strangers. */
  hash?: string;
}

export async function commitOf(address: HubAddress): Promise<string> {
  const { id: name, revision } = address;
  const { sha } = await modelInfo({ name, revision, additionalFields: ['sha'], ...connection() });
  if (typeof sha !== 'string' || !/^\w+$/.test(sha))
    throw new HubFailure(`The hub gave no commit for ${addressText(address)}`);
  if (isCommit(revision) && sha !== revision)
    throw new HubFailure(`The hub gave the commit ${sha} for ${addressText(address)}`);
  return sha;
}

export async function filesOf(id: string, commit: string): Promise<HubFile[]> {
  const files: HubFile[] = [];
  const repo = { type: 'model', name: id } as const;
  for await (const entry of listFiles({
    repo,
    revision: commit,
    recursive: true,
    ...connection(),
  })) {
    if (entry.type !== 'file' || !staysInside(entry.path)) continue;
    const { oid = '', size } = entry.lfs ?? entry;
    const hash = /^[\da-f]{40}([\da-f]{24})?$/.test(oid) ? oid : undefined;
    files.push({ name: entry.path, size, hash });
  }
  return files;
}

function connection(): { hubUrl: string; fetch: typeof fetch } {
  return { hubUrl: hubUrl(), fetch: (url) => fetchJson(url as string) };
}

/** Read whole here, so that a cut or a network's sign-in page fails as the hub, and not in the library. */
async function fetchJson(url: string): Promise<Response> {
  const { headers, body } = await request(url, 'HF_HUB_ETAG_TIMEOUT');
  const text = (await buffer(body)).toString();
  try {
    JSON.parse(text);
  } catch {
    throw new HubFailure(`${url.split('?')[0]} did not answer with JSON, as a hub would`);
  }
  return new Response(text, { headers: [...headers] });
}
