// The model directories that the contenders load. Exports are kept between runs.

import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { ModelConfig } from '../src/formats/model-dir/model-config.js';
import { scratchFolder } from '../src/tools/models/archive/scratch.js';
import { CLI, outputOf, PEERS, python, pythonTool, threads } from './setup.js';

const EXPORTER = 'src/tools/export/python';

/** Both kinds of archive lie here, unpacked, as the frontend would leave them. */
export const store = scratchFolder();

export interface Model {
  name: string;
  dir: string;
  /** The program that serves it, if that is not this checkout's. */
  program?: string;
}

/** Where a file that the exporter made or read is kept. A change to the exporter starts afresh. */
export function kept(name: string): string {
  const hash = createHash('sha256');
  const files = readdirSync(EXPORTER, { recursive: true, encoding: 'utf8' });
  for (const file of files.filter((entry) => entry.endsWith('.py')).sort())
    hash.update(readFileSync(join(EXPORTER, file)));
  const dir = resolve('.cache/bench', hash.digest('hex').slice(0, 8));
  mkdirSync(dir, { recursive: true });
  return join(dir, name);
}

/** The folder of a hub model's PyTorch weights. It leaves out the hub's own ONNX files, which `export` would prefer. */
export function checkpointOf(id: string): string {
  const fetch = `from huggingface_hub import snapshot_download as get; print(get("${id}", allow_patterns=["*.json", "*.txt", "*.model", "model.safetensors"], ignore_patterns=["*/*"]))`;
  return outputOf(python.executable, '-c', fetch);
}

export function exported(name: string, ...args: string[]): string {
  const dir = kept(name);
  if (!existsSync(dir)) outputOf(process.execPath, CLI, 'export', ...args, '--out', dir);
  return dir;
}

/** @param config A model config. `node.threads` is the run's unless it says otherwise. */
export function packNode(name: string, args: string[], config: ModelConfig = {}, cli = CLI): Model {
  // Unless they are shared, only an unpacked archive's weights are mapped. These are model directories.
  const node = { threads, ...(existsSync(args[0] ?? '') && { mapWeights: true }), ...config.node };
  return pack([process.execPath, cli, 'pack', ...args], name, { ...config, node });
}

/** @param handler A file in `peers`, or one of TorchServe's own handlers. */
export function packPython(
  name: string,
  handler: string,
  config: object = {},
  args: string[] = [],
): Model {
  const path = handler.endsWith('.py') ? join(PEERS, handler) : handler;
  const archiver = [pythonTool('torch-model-archiver'), '-v', '1.0', '--handler', path];
  return pack([...archiver, ...args], name, config);
}

function pack([program = '', ...args]: string[], name: string, config: object): Model {
  const file = join(scratchFolder(), 'model-config.yaml');
  writeFileSync(file, JSON.stringify({ minWorkers: 1, maxWorkers: 1, ...config }));
  const format = ['--archive-format', 'no-archive', '--export-path', store, '--force'];
  outputOf(program, ...args, '--model-name', name, '--config-file', file, ...format);
  return { name, dir: join(store, name) };
}
