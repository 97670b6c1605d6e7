// Builds a TensorRT plan with NVIDIA's trtexec.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { isFile } from '../../../formats/model-dir/handler-name.js';
import { scratchFolder } from '../../models/archive/scratch.js';
import { inHalfPrecision, takesPrecisionFlag } from './half-precision.js';

/** NVIDIA's containers and packages put it here, off the PATH. */
const USUAL_FOLDER = '/usr/src/tensorrt/bin';

export function findTrtexec(given: string | undefined): string | undefined {
  if (given !== undefined && !isProgram(given))
    throw new Error(`${given} is not a program that can be run`);
  if (given !== undefined) return resolve(given);
  const folders = [...(process.env.PATH ?? '').split(delimiter).filter(Boolean), USUAL_FOLDER];
  return folders.map((folder) => resolve(folder, 'trtexec')).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return isFile(path);
  } catch {
    return false;
  }
}

/** Returns the plan's path. A build takes minutes, so its log goes to stderr as it comes. */
export async function buildPlan(
  trtexec: string,
  onnxPath: string,
  flags: string[],
): Promise<string> {
  if (flags.includes('--fp16') && !(await takesPrecisionFlag(trtexec))) {
    const others = flags.filter((flag) => flag !== '--fp16');
    return buildPlan(trtexec, await inHalfPrecision(onnxPath), others);
  }
  const plan = join(scratchFolder(), 'model.plan');
  const args = [`--onnx=${onnxPath}`, `--saveEngine=${plan}`, ...flags];
  console.error(`Running ${trtexec} ${args.join(' ')}`);
  const child = spawn(trtexec, args, { stdio: ['ignore', process.stderr, process.stderr] });
  const [code, signal] = (await once(child, 'exit')) as [number | null, string | null];
  if (code === 0 && statSync(plan, { throwIfNoEntry: false })?.size) return plan;
  const outcome = code === 0 ? 'wrote no plan' : `failed with ${signal ?? `exit code ${code}`}`;
  throw new Error(
    `trtexec ${outcome}, and nothing was written. With --no-trtexec, Triton builds the engine itself, and leaves what TensorRT cannot run to CUDA.`,
  );
}
