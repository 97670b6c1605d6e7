// A Hugging Face hub on loopback, with the routes and the hashes of the real one.

import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { onTestFinished } from 'vitest';
import { folderWith } from './files.js';

const ROUTE = /^\/(?:api\/models\/)?([^/]+\/[^/]+)\/(revision|tree|resolve)\/([^/]+)\/?(.*)$/;
const IN_LFS = /\.(onnx|safetensors|bin|dat)$/;
/** The real hub's pages are longer. */
const PAGE = 5;

export const filesIn = (dir) =>
  Object.fromEntries(
    globSync('**', { cwd: dir }).map((name) => [name, readFileSync(join(dir, name))]),
  );

const digest = (kind, ...parts) =>
  parts.reduce((hash, part) => hash.update(part), createHash(kind)).digest('hex');

function entryOf([path, content]) {
  const size = Buffer.byteLength(content);
  if (!IN_LFS.test(path))
    return { type: 'file', path, size, oid: digest('sha1', `blob ${size}\0`, content) };
  const lfs = { oid: digest('sha256', content), size, pointerSize: 130 };
  return { type: 'file', path, size, oid: digest('sha1', 'a pointer'), lfs };
}

/** Serves on loopback until the test ends. */
export async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => (server.closeAllConnections(), server.close());
  onTestFinished(() => void stop());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop };
}

/**
 * @param repositories The files of each `<org>/<name>` or `<org>/<name>@<revision>`. A test may change them.
 * @returns `env` leads a command to this hub, with empty caches and none of the user's own settings.
 */
export async function mockHub(repositories) {
  const commits = new Map();
  function commit(key = 'org/name') {
    if (!repositories[key]) return undefined;
    const sha = digest('sha1', JSON.stringify(Object.entries(repositories[key]).map(entryOf)));
    commits.set(sha, { ...repositories[key] });
    return sha;
  }
  const [requests, fetched, faults] = [[], [], []];

  function answer(request, response) {
    const { pathname, searchParams } = new URL(request.url, url);
    const [, id, route, revision, name] = (ROUTE.exec(pathname) ?? []).map(decodeURIComponent);
    const refuse = (status, code) => response.writeHead(status, { 'x-error-code': code }).end();
    if (!repositories[id]) return refuse(401, 'RepoNotFound');
    const sha = commits.has(revision)
      ? revision
      : commit(revision === 'main' ? id : `${id}@${revision}`);
    const files = commits.get(sha);
    if (!files) return refuse(404, 'RevisionNotFound');
    if (route === 'revision') return response.end(JSON.stringify({ id, sha }));
    if (route === 'tree') {
      const [entries, from] = [
        Object.entries(files).map(entryOf),
        Number(searchParams.get('cursor')),
      ];
      if (from + PAGE < entries.length)
        response.setHeader('link', `<${url}${pathname}?cursor=${from + PAGE}>; rel="next"`);
      return response.end(JSON.stringify(entries.slice(from, from + PAGE)));
    }
    if (!(name in files)) return refuse(404, 'EntryNotFound');
    fetched.push(name);
    const bytes = Buffer.from(files[name]);
    const from = Number(/^bytes=(\d+)-$/.exec(request.headers.range)?.[1] ?? 0);
    if (from > 0)
      response.setHeader('content-range', `bytes ${from}-${bytes.length - 1}/${bytes.length}`);
    response.writeHead(from > 0 ? 206 : 200).end(bytes.subarray(from));
  }

  const { url, stop } = await listen(
    createServer((request, response) => {
      requests.push({ url: request.url, headers: request.headers, at: performance.now() });
      const fault = faults.find(({ route, times }) => times > 0 && route.test(request.url));
      if (!fault) return answer(request, response);
      fault.times--;
      fault.act(response, request);
    }),
  );
  const home = folderWith();
  const inherited = Object.keys(process.env).filter((name) =>
    /^(HF_|HUGGING_?FACE_|TRANSFORMERS_)|^(https?|all|no)_proxy$/i.test(name),
  );
  return {
    url,
    stop,
    commit,
    answer,
    requests,
    /** The names of the files that it has served. */
    fetched,
    home,
    cache: join(home, 'hub'),
    env: {
      ...Object.fromEntries(inherited.map((name) => [name, undefined])),
      HF_ENDPOINT: url,
      HF_HOME: home,
      TORCHSERVE_NODE_CACHE: folderWith(),
    },
    /** `act(response, request)` answers in its place, whenever the URL matches. */
    fail: (route, act) => void faults.push({ route, act, times: Infinity }),
    failOnce: (route, act) => void faults.push({ route, act, times: 1 }),
  };
}
