// A graph's inputs and outputs as its file declares them. The runtime's Node binding lists fewer, and
// says less of them.

import type { TensorType } from '../tensor/tensor.js';
import { GRAPH, MODEL, VALUE } from './onnx-fields.js';
import { valueIn } from './onnx-outline.js';
import { ProtobufFile, type Span } from './protobuf-file.js';
import { zipMapBehind, type MapKeys } from './zip-map.js';

export interface DeclaredValue {
  name: string;
  /** Only a tensor whose elements JavaScript can be given has one. */
  type?: TensorType;
  /** As in "a sequence" or "a tensor of float8e5m2". */
  kind: string;
  dims: (number | string)[];
  /** Of an output that is a ZipMap's. */
  keys?: MapKeys;
}

export interface DeclaredValues {
  inputs: DeclaredValue[];
  outputs: DeclaredValue[];
  /** Whether an input that has an initializer may be fed. Before, every weight was listed as an input. */
  hasDefaults: boolean;
}

const FIRST_IR_WITH_DEFAULTS = 4;

/** By `TensorProto.DataType`, from 1. */
const USABLE: readonly TensorType[] = [
  ...(['float32', 'uint8', 'int8', 'uint16', 'int16', 'int32', 'int64'] as const),
  ...(['string', 'bool', 'float16', 'float64', 'uint32', 'uint64'] as const),
];
const ELEMENTS = [
  ...USABLE,
  ...['complex64', 'complex128', 'bfloat16'],
  ...['float8e4m3fn', 'float8e4m3fnuz', 'float8e5m2', 'float8e5m2fnuz'],
  ...['uint4', 'int4', 'float4e2m1', 'float8e8m0', 'uint2', 'int2'],
];
/** By the field of `TypeProto` that is set. */
const CONTAINERS: Record<number, string> = {
  4: 'a sequence',
  5: 'a map',
  8: 'a sparse tensor',
  9: 'an optional value',
};

/** Undefined for a file that is not ONNX's protobuf, which is for the runtime to open or refuse. */
export function readDeclaredValues(path: string): DeclaredValues | undefined {
  const file = new ProtobufFile(path);
  try {
    const [graph] = file.select(file.root, MODEL.graph);
    if (!graph) return undefined;
    const inputs: DeclaredValue[] = [];
    const outputs: DeclaredValue[] = [];
    for (const [number, span] of file.fields(graph)) {
      if (number === GRAPH.input) inputs.push(declared(file, span));
      if (number === GRAPH.output) outputs.push(declared(file, span));
    }
    for (const output of outputs)
      if (!output.type) output.keys = zipMapBehind(file, graph, output.name)?.keys;
    const version = file.integer(file.root, MODEL.irVersion) ?? 0;
    return { inputs, outputs, hasDefaults: version >= FIRST_IR_WITH_DEFAULTS };
  } catch {
    return undefined;
  } finally {
    file.close();
  }
}

function declared(file: ProtobufFile, value: Span): DeclaredValue {
  const { name, elementType = 0, dims = [] } = valueIn(file, value);
  const [container] = file
    .select(value, VALUE.type)
    .flatMap((type) => [...file.fields(type)].flatMap(([number]) => CONTAINERS[number] ?? []));
  const kind = container ?? `a tensor of ${ELEMENTS[elementType - 1] ?? `type ${elementType}`}`;
  return { name, type: USABLE[elementType - 1], kind, dims };
}
