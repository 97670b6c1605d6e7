// A causal model scores the whole vocabulary at every position of its prompt, and generation reads
// only the last. For a small model, the others are half the work of reading a prompt.

import { nodeField } from './graph-fields.js';
import { encodeFields, type Field } from './protobuf-edit.js';
import type { ProtobufFile, Span } from './protobuf-file.js';
import {
  ATTRIBUTE,
  DIMS_PATH,
  FLOAT32,
  GRAPH,
  INT64,
  INT_ATTRIBUTE,
  NODE,
  TENSOR,
} from './onnx-fields.js';

const POSITION = 'torchserve_node.last_position';
const STATES = 'torchserve_node.last_states';
const WEIGHTS = 'torchserve_node.head_weights';

/**
 * What should replace which of the graph's nodes, by where each starts. Nothing, unless the output
 * is `[batch, positions, width]` and comes from a product with constant weights, with or without a bias.
 *
 * @param copyOf Encodes an initializer.
 */
export function lastPositionEdits(
  file: ProtobufFile,
  graph: Span,
  output: string,
  copyOf: (tensor: Span) => Buffer,
): Map<number, Field[]> | undefined {
  const nodes = file.select(graph, GRAPH.node);
  const tensors = new Map(
    file.select(graph, GRAPH.initializer).map((tensor) => [file.text(tensor, TENSOR.name), tensor]),
  );
  const producer = (
    name: string | undefined,
    opType: string,
  ): { span: Span; inputs: string[] } | undefined => {
    const span = tensors.has(name ?? '')
      ? undefined
      : nodes.findLast((node) => file.text(node, NODE.output) === name);
    if (!span || file.text(span, NODE.opType) !== opType) return undefined;
    return {
      span,
      inputs: file.select(span, NODE.input).map((input) => file.bytes(input).toString()),
    };
  };

  const declared = file.select(graph, GRAPH.output).find((value) => file.text(value, 1) === output);
  if (!declared || file.select(declared, ...DIMS_PATH).length !== 3) return undefined;
  const terms = producer(output, 'Add')?.inputs.filter((name) => !tensors.has(name)) ?? [output];
  const [product = ''] = terms;
  const head = terms.length === 1 ? producer(product, 'MatMul') : undefined;
  const [states = '', weights = ''] = head?.inputs ?? [];
  const transpose = head && producer(weights, 'Transpose');
  const table = tensors.get(transpose?.inputs[0] ?? weights);
  if (!head || !table) return undefined;

  const position = encodeFields(
    [TENSOR.dims, 1],
    [TENSOR.type, INT64],
    [TENSOR.name, POSITION],
    [TENSOR.rawData, Buffer.from(BigInt64Array.of(-1n).buffer)],
  );
  const picking: Field[] = [
    [GRAPH.initializer, position],
    nodeField('Gather', [states, POSITION], STATES, attribute('axis', 1)),
  ];
  if (!transpose || file.integer(table, TENSOR.type) !== FLOAT32)
    return new Map([
      [head.span.start, [...picking, nodeField('MatMul', [STATES, weights], product)]],
    ]);

  // The head shares the embedding table. The runtime would transpose it, and then pack that. Under a
  // name of its own it is packed straight from the file, and does not stay resident.
  const own = Buffer.concat([copyOf(table), encodeFields([TENSOR.name, WEIGHTS])]);
  const fused = nodeField('FusedMatMul', [STATES, WEIGHTS], product, attribute('transB', 1), [
    NODE.domain,
    'com.microsoft',
  ]);
  return new Map([
    [transpose.span.start, []],
    [head.span.start, [...picking, [GRAPH.initializer, own], fused]],
  ]);
}

function attribute(name: string, value: number): Field {
  return [
    NODE.attribute,
    encodeFields([ATTRIBUTE.name, name], [ATTRIBUTE.int, value], [ATTRIBUTE.type, INT_ATTRIBUTE]),
  ];
}
