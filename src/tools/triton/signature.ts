// An ONNX model's inputs and outputs, as Triton will see them.

import type { InferenceSession } from 'onnxruntime-node';
import { readOnnxOutline, type OnnxValue } from '../../formats/onnx-file/onnx-outline.js';
import { onnxRuntime } from '../../inference/onnx/runtime.js';
import type { DataType } from './pbtxt/config-schema.js';

export interface OnnxTensor {
  name: string;
  /** Undefined for what Triton cannot pass, such as a sequence. */
  type: DataType | undefined;
  /** -1 where it varies. */
  dims: number[];
  /** The name of each dimension that has one. */
  dimNames: string[];
  /** False if not even its rank is known. */
  hasShape: boolean;
}

export interface Signature {
  input: OnnxTensor[];
  output: OnnxTensor[];
}

export const SIDES = ['input', 'output'] as const;

/** By their numbers in onnx.proto. */
const ONNX_TYPES: Record<number, DataType> = {
  1: 'TYPE_FP32',
  2: 'TYPE_UINT8',
  3: 'TYPE_INT8',
  4: 'TYPE_UINT16',
  5: 'TYPE_INT16',
  6: 'TYPE_INT32',
  7: 'TYPE_INT64',
  8: 'TYPE_STRING',
  9: 'TYPE_BOOL',
  10: 'TYPE_FP16',
  11: 'TYPE_FP64',
  12: 'TYPE_UINT32',
  13: 'TYPE_UINT64',
  16: 'TYPE_BF16',
};

/**
 * Triton refuses a config unless each output's dims are exactly those that ONNX Runtime infers, and
 * that is often a fixed size where the file declares a varying one. So the runtime is asked too.
 */
export async function readSignature(path: string): Promise<Signature> {
  const { inputs, outputs } = readOnnxOutline(path);
  const inferred = await inferOutputs(path);
  const refined = (value: OnnxValue): OnnxValue => {
    const known = inferred.find(({ name }) => name === value.name);
    return known?.isTensor && known.shape.length > 0 ? { ...value, dims: [...known.shape] } : value;
  };
  return { input: inputs.map(tensorOf), output: outputs.map(refined).map(tensorOf) };
}

async function inferOutputs(path: string): Promise<readonly InferenceSession.ValueMetadata[]> {
  try {
    const options = { intraOpNumThreads: 1, logSeverityLevel: 4 } as const;
    const session = await onnxRuntime().InferenceSession.create(path, options);
    const { outputMetadata } = session;
    await session.release();
    return outputMetadata;
  } catch (error) {
    console.error(
      `warning: ONNX Runtime cannot open the model on this CPU, so its shapes are taken as the file states them: ${(error as Error).message}`,
    );
    return [];
  }
}

function tensorOf({ name, elementType = 0, dims }: OnnxValue): OnnxTensor {
  return {
    name,
    type: ONNX_TYPES[elementType],
    dims: dims?.map((dim) => (typeof dim === 'number' ? dim : -1)) ?? [],
    dimNames: dims?.map((dim) => (typeof dim === 'string' ? dim : '')) ?? [],
    hasShape: dims !== undefined,
  };
}

/** The tensors that stand in the way of batching. */
export function unbatchable({ input, output }: Signature): OnnxTensor[] {
  return [...input, ...output].filter(({ dims }) => dims[0] !== -1);
}

/** The different names of the first dimensions. */
export function firstDimNames({ input, output }: Signature): string[] {
  return [...new Set([...input, ...output].map(({ dimNames }) => dimNames[0] ?? ''))];
}
