// A classifier from scikit-learn ends in a ZipMap, which pairs each row's scores with the classes.
// The runtime cannot hand such maps to JavaScript, so the graph is made to give the scores instead.

import type { GraphEdit } from './edited-model.js';
import { ATTRIBUTE, FLOAT32, GRAPH, NODE, VALUE } from './onnx-fields.js';
import { nodeField, outputField } from './graph-fields.js';
import type { ProtobufFile, Span } from './protobuf-file.js';

export type MapKeys = readonly string[] | readonly bigint[];

/** The name under which the edited graph gives an output's scores. */
export const scoresName = (output: string): string => `torchserve_node.scores.${output}`;

/** The ZipMap that makes this output, if one does. */
export function zipMapBehind(
  file: ProtobufFile,
  graph: Span,
  output: string,
): { scores: string; keys: MapKeys } | undefined {
  const node = file
    .select(graph, GRAPH.node)
    .findLast((one) => file.text(one, NODE.output) === output);
  if (!node || file.text(node, NODE.opType) !== 'ZipMap') return undefined;
  return { scores: file.text(node, NODE.input), keys: keysOf(file, node) };
}

/** Puts the scores in the place of each of these outputs. */
export function scoresInsteadOf(outputs: readonly string[]): GraphEdit {
  return (file, graph) =>
    new Map(
      file.select(graph, GRAPH.output).flatMap((value) => {
        const name = file.text(value, VALUE.name);
        const zipMap = outputs.includes(name) ? zipMapBehind(file, graph, name) : undefined;
        if (!zipMap) return [];
        const own = scoresName(name);
        return [
          [value.start, [nodeField('Identity', [zipMap.scores], own), outputField(own, FLOAT32)]],
        ];
      }),
    );
}

function keysOf(file: ProtobufFile, node: Span): MapKeys {
  const texts = file.select(node, NODE.attribute, ATTRIBUTE.strings);
  if (texts.length > 0) return texts.map((text) => file.bytes(text).toString());
  return file.select(node, NODE.attribute).flatMap((list) => file.int64s(list, ATTRIBUTE.ints));
}
