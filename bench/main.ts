// This worker beside the Python worker, on one MiniLM file. docs/performance.md has the method.

import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { scratchFolder } from '../src/archive/scratch.js';
import { cpuQuota } from '../src/onnx/cpu-quota.js';
import { findPythonInstall } from '../src/torchserve/python.js';
import { Contender, type ContenderSpec } from './contender.js';
import { makeBatches, readCorpus } from './texts.js';

const MODEL = 'hf:Xenova/all-MiniLM-L6-v2';
const BATCH_SIZE = 32;
const BATCHES = 10;
const SEED = 20_240_930;
const CLI = resolve('dist/torchserve-node.js');

interface Round {
  loadMs: number;
  loadedMb: number;
  batchMs: number;
  workingMb: number;
}

const ROWS: [keyof Round, string][] = [
  ['batchMs', `ms per batch of ${BATCH_SIZE}`],
  ['loadMs', 'ms from spawn to loaded'],
  ['loadedMb', 'MB resident when loaded'],
  ['workingMb', 'MB resident after the work'],
];

const { values: flags } = parseArgs({
  options: { threads: { type: 'string' }, rounds: { type: 'string' }, squad: { type: 'string' } },
});
const threads = Number(flags.threads ?? cpuQuota());
const roundCount = Number(flags.rounds ?? 5);
process.env.ORT_DISABLE_TELEMETRY = '1';
process.env.TORCHSERVE_NODE_CACHE ??= resolve('.cache/torchserve-node');

const python = findPythonInstall(resolve('.cache/python/bin/python'));
if (!python) throw new Error('Run this with "npm run bench", which installs the Python worker');
const corpus = readCorpus(flags.squad, python.executable);
const batches = makeBatches(corpus, BATCHES, BATCH_SIZE, SEED);
const modelDir = packModel();

// Both start from Python, as under a stock frontend. Ours then goes through the archive's launcher.
const launch = {
  command: [python.executable, join(python.home, 'ts/model_service_worker.py')],
  flags: ['--metrics-config', join(python.home, 'ts/configs/metrics.yaml')],
};
const specs: ContenderSpec[] = [
  {
    ...launch,
    name: 'torchserve-node',
    handler: 'feature_extraction',
    env: { PYTHONPATH: modelDir, TORCHSERVE_NODE: CLI },
  },
  {
    ...launch,
    name: 'Python worker',
    handler: 'padded_handler.py',
    env: { PYTHONPATH: resolve('bench'), PYTHONDONTWRITEBYTECODE: '1' },
  },
];

const lowestCosine = await checkAgreement();
const rounds = specs.map((): Round[] => []);
for (let round = 1; round <= roundCount; round++) {
  console.error(`Round ${round} of ${roundCount}`);
  for (const [index, spec] of specs.entries()) rounds[index]?.push(await measure(spec));
}
report();

function packModel(): string {
  const dir = scratchFolder();
  writeFileSync(join(dir, 'config.yaml'), `node:\n  threads: ${threads}\n`);
  const args = [
    CLI,
    'pack',
    MODEL,
    '-c',
    join(dir, 'config.yaml'),
    '--archive-format',
    'no-archive',
    '--export-path',
    dir,
  ];
  return execFileSync(process.execPath, args, { encoding: 'utf8' }).trim();
}

async function checkAgreement(): Promise<number> {
  console.error('Checking that the answers agree');
  const answers: number[][][] = [];
  for (const spec of specs) {
    const contender = await Contender.start(spec, modelDir, BATCH_SIZE);
    const bodies: Buffer[] = [];
    for (const batch of batches) bodies.push(...(await contender.predict(batch)));
    answers.push(bodies.map((body) => JSON.parse(body.toString()) as number[]));
    await contender.stop();
  }
  const [ours = [], theirs = []] = answers;
  // The embeddings have length 1, so this is their cosine.
  const lowest = Math.min(
    ...ours.map((a, text) =>
      a.reduce((sum, value, at) => sum + value * (theirs[text]?.[at] ?? NaN), 0),
    ),
  );
  if (!(lowest >= 0.9999)) throw new Error(`The answers differ: the lowest cosine is ${lowest}`);
  return lowest;
}

async function measure(spec: ContenderSpec): Promise<Round> {
  const contender = await Contender.start(spec, modelDir, BATCH_SIZE);
  const loadedMb = contender.residentMegabytes();
  for (const batch of batches.slice(0, 2)) await contender.predict(batch);
  const start = performance.now();
  for (const batch of batches) await contender.predict(batch);
  const batchMs = (performance.now() - start) / batches.length;
  const workingMb = contender.residentMegabytes();
  await contender.stop();
  return { loadMs: contender.loadMs, loadedMb, batchMs, workingMb };
}

function report(): void {
  console.log(
    `${MODEL}, ${threads} thread(s) each; ${cpus().length} x ${cpus()[0]?.model}; Node ${process.version}`,
  );
  console.log(`${BATCHES} batches from ${corpus.source}; lowest cosine ${lowestCosine.toFixed(6)}`);
  console.log(`Median (least-most) of ${roundCount} rounds\n`);
  console.log(
    `| | ${specs.map(({ name }) => name).join(' | ')} | Ratio |\n| --- | --- | --- | --- |`,
  );
  for (const [key, label] of ROWS) {
    const sorted = rounds.map((own) => own.map((round) => round[key]).sort((a, b) => a - b));
    const medians = sorted.map((values) => values[Math.floor(values.length / 2)] ?? NaN);
    const cells = sorted.map(
      (values, index) =>
        `${medians[index]?.toFixed(0)} (${values[0]?.toFixed(0)}-${values.at(-1)?.toFixed(0)})`,
    );
    console.log(
      `| ${label} | ${cells.join(' | ')} | ${((medians[1] ?? NaN) / (medians[0] ?? NaN)).toFixed(1)}x |`,
    );
  }
}
