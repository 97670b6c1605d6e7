// What packing needs to know of an ONNX file, without loading it. The numbers are onnx.proto's.

import { posix } from 'node:path';
import { ProtobufFile, type Span } from './protobuf-file.js';

export interface OnnxValue {
  name: string;
  rank: number;
  /** A `TensorProto.DataType`. A sequence or a map has none. */
  elementType?: number;
  /** A dimension that varies is its name, which may be empty. Absent if the file states no shape. */
  dims?: (number | string)[];
}

export interface OnnxOutline {
  inputs: OnnxValue[];
  outputs: OnnxValue[];
  /** Files that hold its weights, relative to its folder. */
  externalData: string[];
}

type Entry = [key: string, value: string];

type MessageType = 'model' | 'function' | 'graph' | 'node' | 'attribute' | 'sparse' | 'tensor';

/** Every way from a model to a tensor. */
const CHILDREN: Record<MessageType, Record<number, MessageType>> = {
  model: { 7: 'graph', 25: 'function' },
  function: { 7: 'node' },
  graph: { 1: 'node', 5: 'tensor', 15: 'sparse' },
  node: { 5: 'attribute' },
  attribute: { 5: 'tensor', 6: 'graph', 10: 'tensor', 11: 'graph', 22: 'sparse', 23: 'sparse' },
  sparse: { 1: 'tensor', 2: 'tensor' },
  tensor: {},
};

export function readOnnxOutline(path: string): OnnxOutline {
  const file = new ProtobufFile(path);
  try {
    const [graph] = file.select(file.root, 7);
    if (!graph) throw new Error('it has no graph');
    const valuesAt = (number: number): OnnxValue[] =>
      file.select(graph, number).map((value) => valueIn(file, value));
    // Old exporters list the weights among the inputs.
    const weights = new Set(file.select(graph, 5).map((tensor) => file.text(tensor, 8)));
    return {
      inputs: valuesAt(11).filter(({ name }) => !weights.has(name)),
      outputs: valuesAt(12),
      externalData: [...new Set(locationsIn(file))],
    };
  } catch (cause) {
    throw new Error(`${path} is not a usable ONNX model: ${(cause as Error).message}`, { cause });
  } finally {
    file.close();
  }
}

export function valueIn(file: ProtobufFile, value: Span): OnnxValue {
  const [tensor] = file.select(value, 2, 1);
  const [shape] = file.select(value, 2, 1, 2);
  const dims =
    shape &&
    file.select(shape, 1).map((dim) => {
      // Some exporters write -1, which is 2^64 - 1 here.
      const size = file.integer(dim, 1);
      return size !== undefined && Number.isSafeInteger(size) ? size : file.text(dim, 2);
    });
  const elementType = tensor && file.integer(tensor, 1);
  return { name: file.text(value, 1), rank: dims?.length ?? 0, elementType, dims };
}

/** What each tensor whose data lies in another file says of it, such as its `location`. */
export function readExternalEntries(path: string): Entry[] {
  const file = new ProtobufFile(path);
  try {
    return [...entriesIn(file, file.root, 'model')];
  } finally {
    file.close();
  }
}

function* entriesIn(file: ProtobufFile, span: Span, type: MessageType): Generator<Entry> {
  for (const [number, child] of file.fields(span)) {
    const childType = CHILDREN[type][number];
    if (childType) yield* entriesIn(file, child, childType);
    if (type === 'tensor' && number === 13) yield [file.text(child, 1), file.text(child, 2)];
  }
}

function* locationsIn(file: ProtobufFile): Generator<string> {
  for (const [key, value] of entriesIn(file, file.root, 'model')) {
    if (key !== 'location') continue;
    const location = posix.normalize(value);
    if (/^(\/|\.\.(\/|$))/.test(location))
      throw new Error(`its external data "${location}" lies outside its folder`);
    yield location;
  }
}
