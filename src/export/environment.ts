// The Python environment that exporting needs. Serving never uses it.

import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from '../archive/scratch.js';

/** Optimum's exporter is written for the tracing exporter that later PyTorch versions retire. */
const TORCH = '2.8.0';
const TORCHVISION = '0.23.0';
const REQUIREMENTS = [
  `torch==${TORCH}`,
  `torchvision==${TORCHVISION}`,
  'optimum-onnx==0.1.0',
  'transformers==4.57.6',
  'onnxruntime==1.30.0',
  // Optimum needs it to store tied weights once.
  'accelerate',
  'sentencepiece',
  'timm',
];

/** Returns its Python, after making it if this is the first export. */
export function exportPython(): string {
  const version = createHash('sha256').update(REQUIREMENTS.join()).digest('hex').slice(0, 8);
  const home = join(cacheFolder(), `export-${version}`);
  const [python, stamp] = [join(home, 'bin/python'), join(home, 'complete')];
  if (existsSync(stamp)) return python;

  console.error(`Installing PyTorch and Optimum in ${home}. This takes a few minutes, once.`);
  rmSync(home, { recursive: true, force: true });
  mkdirSync(cacheFolder(), { recursive: true });
  // PyPI's PyTorch brings gigabytes of CUDA libraries; conda-forge has a build for the CPU.
  if (spawnSync('micromamba', ['--version']).status === 0) {
    const packages = [
      'python=3.11',
      'pip',
      `pytorch-cpu=${TORCH}`,
      `torchvision=${TORCHVISION}=cpu*`,
    ];
    run('micromamba', [
      'create',
      '-qy',
      '-p',
      home,
      '--override-channels',
      '-c',
      'conda-forge',
      ...packages,
    ]);
  } else {
    run('python3', ['-m', 'venv', home]);
  }
  run(python, ['-m', 'pip', 'install', '--quiet', ...REQUIREMENTS]);
  writeFileSync(stamp, '');
  return python;
}

function run(program: string, args: string[]): void {
  if (spawnSync(program, args, { stdio: ['ignore', 2, 2] }).status === 0) return;
  throw new Error(
    `"${program} ${args.join(' ')}" failed. Exporting needs micromamba, or Python 3.11 to 3.13 with venv and pip.`,
  );
}
