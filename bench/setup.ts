// What every suite shares: the run's flags, and the two workers' programs.

import { execFileSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { cpuQuota } from '../src/inference/onnx/cpu-quota.js';
import { scratchFolder } from '../src/tools/models/archive/scratch.js';
import { findPythonInstall, type PythonInstall } from '../src/tools/start/python.js';
import { readCorpus } from './texts.js';

export const { values: flags, positionals: chosenSuites } = parseArgs({
  allowPositionals: true,
  options: {
    threads: { type: 'string' },
    rounds: { type: 'string' },
    squad: { type: 'string' },
    baseline: { type: 'string' },
    publish: { type: 'boolean' },
  },
});

export const threads = count('--threads', flags.threads ?? cpuQuota());
export const rounds = count('--rounds', flags.rounds ?? 5);
export const SEED = 20_240_930;
export const CLI = resolve('dist/torchserve-node.js');
/** The program of another built checkout, which `start-up`, `socket`, `llama` and `baseline` measure. */
export const BASELINE = flags.baseline && resolve(flags.baseline, 'dist/torchserve-node.js');
export const SHARED_WEIGHTS = join(scratchFolder(), 'weights');
export const PEERS = resolve('bench/peers');
export const python = findPythonInstall(resolve('.cache/python/bin/python')) as PythonInstall;
export const corpus = readCorpus(flags.squad, python.executable);

Object.assign(process.env, {
  ORT_DISABLE_TELEMETRY: '1',
  TORCHSERVE_NODE: CLI,
  TORCHSERVE_NODE_SHARED_WEIGHTS: SHARED_WEIGHTS,
  TORCHSERVE_NODE_CACHE: process.env.TORCHSERVE_NODE_CACHE ?? resolve('.cache/torchserve-node'),
  HF_HUB_DISABLE_PROGRESS_BARS: '1',
  // The peers' handlers read this, and so does PyTorch.
  OMP_NUM_THREADS: String(threads),
});

/** Runs a program to its end, and gives what it printed. */
export function outputOf(program: string, ...args: string[]): string {
  return execFileSync(program, args, { encoding: 'utf8', maxBuffer: 2 ** 28 }).trim();
}

export function pythonTool(name: string): string {
  return join(python.executable, '..', name);
}

function count(flag: string, given: string | number): number {
  if (/^[1-9]\d*$/.test(String(given))) return Number(given);
  throw new Error(`${flag} must be a whole number above 0, not "${given}"`);
}
