// TensorRT 11 has no --fp16. It builds in the types that the graph has, so the graph is converted first.

import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { isFile } from '../../../formats/model-dir/handler-name.js';
import { scratchFolder } from '../../models/archive/scratch.js';
import { runStep } from '../../system/run-step.js';

/** Its banner writes 10.3 as v100300, and 8.6.1 as v8601. */
const FIRST_WITHOUT_FLAG = 110_000;

export function takesPrecisionFlag(trtexec: string): Promise<boolean> {
  return new Promise((resolve) =>
    execFile(trtexec, ['--help'], (_, stdout, stderr) =>
      resolve(Number(/TensorRT v(\d+)/.exec(stdout + stderr)?.[1] ?? 0) < FIRST_WITHOUT_FLAG),
    ),
  );
}

/** With NVIDIA's AutoCast. The inputs and outputs keep the types that the model's config gives them. */
export async function inHalfPrecision(onnxPath: string): Promise<string> {
  const converted = join(scratchFolder(), 'model.onnx');
  const paths = ['--onnx_path', onnxPath, '--output_path', converted];
  const args = ['-m', 'modelopt.onnx.autocast', ...paths, '--keep_io_types'];
  if ((await runStep('python3', args)) && isFile(converted)) return converted;
  throw new Error(
    'From TensorRT 11 on, fp16 needs "python3 -m modelopt.onnx.autocast", which failed. Install nvidia-modelopt[onnx], or use --tensorrt fp32.',
  );
}
