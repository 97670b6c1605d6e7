import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { afterAll } from 'vitest';
import { CLI } from './files.js';

/** Runs a program to its end. Never rejects for an exit code. */
export function run(program, args, { cwd = undefined, env = {} } = {}) {
  return promisify(execFile)(program, args, {
    cwd,
    env: { ...process.env, ...env },
    maxBuffer: 2 ** 28,
  }).then(
    ({ stdout, stderr }) => ({ code: 0, stdout, stderr }),
    ({ code, stdout, stderr }) => ({ code, stdout, stderr }),
  );
}

/** The output of a program that must succeed. */
export async function outputOf(program, args, options = {}) {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${code}:\n${stderr}`);
  return stdout;
}

export const cli = (args, options = {}) => run(process.execPath, [CLI, ...args], options);
export const pack = async (args, options = {}) =>
  (await outputOf(process.execPath, [CLI, 'pack', ...args], options)).trim();

const stoppers = [];
afterAll(() => Promise.all(stoppers.map((stop) => stop())));

/** Starts one of our servers, and waits for the curl lines that it prints once it is ready. */
export async function startServer(args, { cwd = undefined, env = {} } = {}) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...process.env, ...env } });
  const exit = once(child, 'exit').then(([code]) => code);
  // After SIGTERM, start would wait for this process's idle connections.
  const stop = (signal = args[0] === 'start' ? 'SIGINT' : 'SIGTERM') => (
    child.exitCode === null && child.kill(signal),
    exit
  );
  stoppers.push(stop);
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  const printed = await Promise.race([once(child.stdout, 'data').then(String), exit]);
  if (typeof printed !== 'string') throw new Error(`The server exited with ${printed}:\n${log}`);
  const [url] = /http:\/\/[\d.:]+/.exec(printed);
  return { url, curlLines: printed.trim().split('\n'), log: () => log, stop, child };
}

export const startDev = (args, options = {}) =>
  startServer(['dev', '--port', '0', ...args], options);

export function postJson(url, body, init = {}) {
  return fetch(url, {
    method: 'POST',
    body: JSON.stringify(body),
    ...init,
    headers: { 'content-type': 'application/json', ...init.headers },
  });
}

/** A process that has ended but has not been reaped is not running. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** `npm test` needs only Node, so the curl lines are tried where there is a curl. CI installs one. */
export const hasCurl = spawnSync('curl', ['--version']).status === 0;
