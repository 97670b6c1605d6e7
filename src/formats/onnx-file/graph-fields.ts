// New parts for a graph.

import { GRAPH, NODE, VALUE } from './onnx-fields.js';
import { encodeFields, type Field } from './protobuf-edit.js';

export function nodeField(
  opType: string,
  inputs: string[],
  output: string,
  ...more: Field[]
): Field {
  const names = inputs.map((name): Field => [NODE.input, name]);
  return [
    GRAPH.node,
    encodeFields(...names, [NODE.output, output], [NODE.opType, opType], ...more),
  ];
}

/** A tensor output of any shape. */
export function outputField(name: string, elementType: number): Field {
  const type = encodeFields([VALUE.tensor, encodeFields([VALUE.elementType, elementType])]);
  return [GRAPH.output, encodeFields([VALUE.name, name], [VALUE.type, type])];
}
