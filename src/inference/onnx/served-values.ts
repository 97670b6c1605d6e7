// Which of a graph's inputs and outputs a model has in JavaScript, and what becomes of the others.

import type { InferenceSession } from 'onnxruntime-node';
import type { DeclaredValues } from '../../formats/onnx-file/declared-values.js';
import { scoresName } from '../../formats/onnx-file/zip-map.js';
import type { TensorType } from '../../formats/tensor/tensor.js';

export interface TensorSpec {
  name: string;
  type: TensorType;
  /** A dimension that can vary is its symbolic name, which may be empty. */
  dims: readonly (number | string)[];
  /** Of an output that the graph gives as one map for each row: the key of each column. */
  keys?: readonly string[] | readonly bigint[];
}

export interface ServedValues {
  inputs: TensorSpec[];
  /** Those that have a default value. */
  optionalInputs: TensorSpec[];
  outputs: TensorSpec[];
  /** What cannot pass between the runtime and JavaScript. */
  unusable: Unusable[];
}

export interface Unusable {
  side: 'input' | 'output';
  name: string;
  /** As in "a sequence". */
  kind: string;
}

/** The binding lists these as tensors, and aborts the process when it is asked for one. */
export const isFourBit = (value: InferenceSession.ValueMetadata): boolean =>
  value.isTensor && value.type.endsWith('int4');

export function servedValues(
  { inputMetadata, outputMetadata, inputNames }: InferenceSession,
  declared: DeclaredValues | undefined,
): ServedValues {
  const unusable: Unusable[] = [];
  const specsOf = (
    side: Unusable['side'],
    metadata: readonly InferenceSession.ValueMetadata[],
  ): TensorSpec[] =>
    metadata.flatMap((value) => {
      const { name } = value;
      if (value.isTensor && !isFourBit(value))
        return [{ name, type: value.type as TensorType, dims: value.shape }];
      const kind = declared?.[`${side}s`].find((own) => own.name === name)?.kind;
      unusable.push({ side, name, kind: kind ?? 'not a plain tensor' });
      return [];
    });

  const inputs = specsOf('input', inputMetadata);
  const outputs = specsOf('output', outputMetadata).map((spec) => {
    const { name = '', keys } =
      declared?.outputs.find((own) => scoresName(own.name) === spec.name) ?? {};
    // The file states no shape for the scores. They have a row for each of the input's.
    return keys ? { ...spec, name, dims: [inputs[0]?.dims[0] ?? '', keys.length], keys } : spec;
  });
  const optionalInputs = (declared?.hasDefaults ? declared.inputs : []).flatMap(
    ({ name, type, dims }) => (type && !inputNames.includes(name) ? [{ name, type, dims }] : []),
  );
  return { inputs, optionalInputs, outputs, unusable };
}

/** For a model that the binding has refused, without naming the value, for its type. */
export function unusableTensors(declared: DeclaredValues | undefined): Unusable[] {
  return (['input', 'output'] as const).flatMap((side) =>
    (declared?.[`${side}s`] ?? [])
      .filter(({ type, kind }) => !type && kind.startsWith('a tensor'))
      .map(({ name, kind }) => ({ side, name, kind })),
  );
}

export function unusableMessage(values: readonly Unusable[]): string {
  const parts = values.map(({ side, name, kind }) => `the ${side} "${name}" is ${kind}`);
  return `${parts.join(', and ')}, which ONNX Runtime's Node binding cannot pass`;
}
