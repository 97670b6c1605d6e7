// An input that has an initializer has a default value. The runtime's Node binding drops what is fed
// to it, so the graph is split: one has it as a plain input, and another gives nothing but the default.

import type { GraphEdit } from './edited-model.js';
import { outputField } from './graph-fields.js';
import { GRAPH, MODEL, OPERATOR_SET, TENSOR } from './onnx-fields.js';
import { encodeFields, type Field } from './protobuf-edit.js';
import { ProtobufFile, type Span } from './protobuf-file.js';

/** The graph of defaults has no operator, so any set will do. */
const ANY_OPERATOR_SET = 13;

export function withoutDefaults(inputs: readonly string[]): GraphEdit {
  return (file, graph) => new Map(defaultsIn(file, graph, inputs).map(({ start }) => [start, []]));
}

/** A model whose outputs are these inputs' defaults. The runtime reads them, however they are stored. */
export function defaultsModel(path: string, inputs: readonly string[]): Buffer {
  const file = new ProtobufFile(path);
  try {
    const parts = file
      .select(file.root, MODEL.graph)
      .flatMap((graph) => defaultsIn(file, graph, inputs))
      .flatMap((tensor): Field[] => [
        [GRAPH.initializer, file.bytes(tensor)],
        outputField(file.text(tensor, TENSOR.name), file.integer(tensor, TENSOR.type) ?? 0),
      ]);
    return encodeFields(
      [MODEL.irVersion, file.integer(file.root, MODEL.irVersion) ?? 0],
      [MODEL.operatorSet, encodeFields([OPERATOR_SET.version, ANY_OPERATOR_SET])],
      [MODEL.graph, encodeFields([GRAPH.name, 'defaults'], ...parts)],
    );
  } finally {
    file.close();
  }
}

function defaultsIn(file: ProtobufFile, graph: Span, inputs: readonly string[]): Span[] {
  return file
    .select(graph, GRAPH.initializer)
    .filter((tensor) => inputs.includes(file.text(tensor, TENSOR.name)));
}
