// Has ONNX Runtime save a model in the form that it computes with. That happens in a process of its
// own, whose memory goes back to the system, and whose crash is not the worker's.

import { execFile } from 'node:child_process';
import {
  chmodSync,
  closeSync,
  existsSync,
  fsyncSync,
  openSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { readExternalEntries } from '../../../formats/onnx-file/onnx-outline.js';
import { withUniqueWeights } from '../../../formats/onnx-file/unique-weights.js';
import { mappedModel, type Changes } from '../session-edits.js';

export const [GRAPH_FILE, WEIGHTS_FILE] = ['graph', 'weights'];

/**
 * The operators that are known to give the same answers from saved packed weights. MatMulNBits is
 * known not to: the runtime takes its saved weights without complaint, and computes nonsense.
 */
const SAFELY_PACKED = new Set([
  'MatMul',
  'FusedMatMul',
  'Gemm',
  'FusedGemm',
  'MatMulInteger',
  'MatMulIntegerToFloat',
  'DynamicQuantizeMatMul',
]);

const PROGRAM = `
const [, library, source, options] = process.argv;
require(library).InferenceSession.create(require('fs').readFileSync(source), JSON.parse(options)).then(
  () => process.exit(0),
  (error) => (console.log(error.message), process.exit(1)),
);`;

/** Writes the two files into `folder`, and flushes them to the disk. */
export async function packModel(
  path: string,
  changes: Changes,
  folder: string,
  until: number,
): Promise<void> {
  const [source, graph, weights] = ['source', GRAPH_FILE, WEIGHTS_FILE].map((name) =>
    join(folder, name),
  ) as [string, string, string];
  const file = realpathSync(path);
  writeFileSync(source, mappedModel(file, changes));
  const save = (packs: boolean): Promise<void> => {
    const session = {
      model_external_initializers_file_folder_path: dirname(file),
      optimized_model_external_initializers_file_name: WEIGHTS_FILE,
      save_external_prepacked_constant_initializers: packs ? '1' : '0',
    };
    const threads = { intraOpNumThreads: 1, interOpNumThreads: 1 };
    const options = { ...threads, logSeverityLevel: 4, optimizedModelFilePath: graph };
    return runProgram([source, JSON.stringify({ ...options, extra: { session } })], until);
  };

  await save(true);
  const packedBy = readExternalEntries(graph).flatMap(([key, value]) =>
    key.startsWith('prepacked') ? value.split('+', 1) : [],
  );
  if (!packedBy.every((operator) => SAFELY_PACKED.has(operator))) await save(false);
  writeFileSync(graph, withUniqueWeights(graph));
  if (readExternalEntries(graph).some(([key, to]) => key === 'location' && to !== WEIGHTS_FILE))
    throw new Error('the runtime left some weights in their own file');

  rmSync(source);
  if (!existsSync(weights)) writeFileSync(weights, '');
  for (const saved of [graph, weights]) {
    const descriptor = openSync(saved, 'r+');
    fsyncSync(descriptor);
    closeSync(descriptor);
    chmodSync(saved, 0o400);
  }
}

function runProgram(args: string[], until: number): Promise<void> {
  const library = createRequire(import.meta.url).resolve('onnxruntime-node');
  const options = {
    env: { ...process.env, NODE_OPTIONS: '', ORT_DISABLE_TELEMETRY: '1' },
    timeout: Math.max(1, Math.ceil(until - performance.now())),
    killSignal: 'SIGKILL' as const,
  };
  const flags = ['--input-type=commonjs', '-e', PROGRAM];
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [...flags, library, ...args], options, (error, said) => {
      if (!error) return resolve();
      const ending = error.killed
        ? 'packing them takes more than half of the startupTimeout'
        : `packing them ended with ${error.signal ?? error.code}`;
      reject(new Error(said.trim() || ending));
    });
  });
}
