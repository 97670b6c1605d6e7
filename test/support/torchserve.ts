// The real TorchServe, which scripts/reference.js installs.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll } from 'vitest';
import { outputOf } from './command.js';
import { CLI, folderWith, ROOT } from './files.js';

export const PYTHON_BIN = join(ROOT, '.cache/python/bin');
export const PYTHON = join(PYTHON_BIN, 'python');
/** Downloads that outlive a test run. */
export const KEPT_CACHE = { TORCHSERVE_NODE_CACHE: join(ROOT, '.cache/torchserve-node') };

export const python = async (script, ...args) =>
  JSON.parse(await outputOf(PYTHON, [join(ROOT, 'test/e2e', script), ...args]));

export function archiver(store, name, args, cwd = undefined) {
  return outputOf(
    join(PYTHON_BIN, 'torch-model-archiver'),
    ['--model-name', name, '-v', '1.0', '--export-path', store, ...args],
    { cwd },
  );
}

/** A working directory with a config.properties that uses free ports on loopback. */
export async function frontendFolder(properties = {}, files = {}) {
  const servers = Array.from({ length: 5 }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  const [inference, management, metrics] = ports.map((port) => `http://127.0.0.1:${port}`);
  const settings = {
    inference_address: inference,
    management_address: management,
    metrics_address: metrics,
    grpc_inference_port: ports[3],
    grpc_management_port: ports[4],
    metrics_mode: 'prometheus',
    default_workers_per_model: 1,
    ...properties,
  };
  const dir = folderWith({
    ...files,
    'config.properties': Object.entries(settings)
      .map(([key, value]) => `${key}=${value}\n`)
      .join(''),
  });
  return {
    dir,
    inference,
    management,
    grpcPort: ports[3],
    // Keeps this server's worker sockets and pid file apart from any other's.
    env: { TEMP: dir, TMPDIR: dir },
    page: async () => (await fetch(`${metrics}/metrics`)).text(),
    modelLog: () => readFileSync(join(dir, 'logs/model_log.log'), 'utf8'),
    frontendLog: () => readFileSync(join(dir, 'logs/ts_log.log'), 'utf8'),
    workersOf: async (model, init = {}) =>
      (await (await fetch(`${management}/models/${model}`, init)).json())[0].workers,
  };
}

/** Waits until a model has all its workers, and each is ready. Just after start-up it has none. */
export async function workersReady(management, name, timeout = 120_000, init = {}) {
  const deadline = Date.now() + timeout;
  for (;;) {
    const [{ minWorkers, workers }] = await (
      await fetch(`${management}/models/${name}`, init)
    ).json();
    const ready = workers.filter(({ status }) => status === 'READY').length;
    const wanted = Math.max(1, minWorkers, workers.length);
    if (ready === wanted) return;
    if (Date.now() > deadline) throw new Error(`${name} has ${ready} of ${wanted} workers ready`);
    await sleep(100);
  }
}

const stoppers = [];
afterAll(() => Promise.all(stoppers.map((stop) => stop())));

/** Runs an unmodified `torchserve --start` on every archive in `store`. */
export async function startStock(
  store,
  {
    properties = {},
    env = {},
    models = ['all'],
    files = {},
    waitsForWorkers = true,
    hasTokens = false,
  } = {},
) {
  const frontend = await frontendFolder(properties, files);
  const flags = [
    '--start',
    '--foreground',
    '--ncs',
    ...(hasTokens ? [] : ['--disable-token-auth']),
    '--enable-model-api',
    '--ts-config',
    'config.properties',
  ];
  const child = spawn(
    join(PYTHON_BIN, 'torchserve'),
    [...flags, '--model-store', store, '--models', ...models],
    {
      cwd: frontend.dir,
      env: { ...process.env, ...frontend.env, TORCHSERVE_NODE: CLI, ...env },
    },
  );
  const exit = once(child, 'exit');
  const stop = () => {
    if (child.exitCode === null)
      process.kill(Number(readFileSync(join(frontend.dir, '.model_server.pid'), 'utf8')));
    return exit;
  };
  stoppers.push(stop);

  let output = '';
  await new Promise((resolve, reject) => {
    exit.then(() => reject(new Error(`TorchServe stopped:\n${output}`)));
    for (const stream of [child.stdout, child.stderr]) {
      stream.on(
        'data',
        (chunk) =>
          (output = output.slice(-20_000) + chunk).includes('Model server started.') &&
          resolve(null),
      );
    }
  });
  const keys = hasTokens && JSON.parse(readFileSync(join(frontend.dir, 'key_file.json'), 'utf8'));
  const init = keys ? { headers: { authorization: `Bearer ${keys.management.key}` } } : {};
  // It listens while its workers are still loading.
  const names = (await (await fetch(`${frontend.management}/models`, init)).json()).models.map(
    ({ modelName }) => modelName,
  );
  for (const name of waitsForWorkers ? names : [])
    await workersReady(frontend.management, name, undefined, init);
  return { ...frontend, stop, apiKey: keys?.inference?.key };
}
