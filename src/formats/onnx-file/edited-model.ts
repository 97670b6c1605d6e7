// A changed copy of a model, for the runtime to open in place of its file.
//
// Given a path, ONNX Runtime reads the whole file and then copies each weight out of what it read.
// Given a graph that says where in the file each weight lies, it maps them instead: the load is
// shorter, and an embedding table stays in the page cache, shared by all workers.

import { basename } from 'node:path';
import { editFields, encodeFields, type Field } from './protobuf-edit.js';
import { ProtobufFile, type Span } from './protobuf-file.js';
import { ENTRY, EXTERNAL, GRAPH, MODEL, TENSOR } from './onnx-fields.js';

/** Smaller ones stay in the graph, where shape inference can read them. */
const LEAST_MAPPED_BYTES = 2 ** 16;

/**
 * Says what should replace which of the graph's fields, by where each starts.
 *
 * @param copyOf Encodes an initializer.
 */
export type GraphEdit = (
  file: ProtobufFile,
  graph: Span,
  copyOf: (tensor: Span) => Buffer,
) => Map<number, Field[]> | undefined;

/** @param mapsWeights Whether its large weights become external data in that same file. */
export function editedModel(
  path: string,
  edits: readonly GraphEdit[],
  mapsWeights: boolean,
): Buffer {
  const file = new ProtobufFile(path);
  const copyOf = (tensor: Span): Buffer =>
    editFields(file, tensor, (number, { start, end }) => {
      if (!mapsWeights || number !== TENSOR.rawData || end - start < LEAST_MAPPED_BYTES)
        return undefined;
      const place = { location: basename(path), offset: start, length: end - start };
      const entries = Object.entries(place).map(([key, value]): Field => [
        TENSOR.externalData,
        encodeFields([ENTRY.key, key], [ENTRY.value, String(value)]),
      ]);
      return [...entries, [TENSOR.location, EXTERNAL]];
    });

  try {
    return editFields(file, file.root, (part, graph) => {
      if (part !== MODEL.graph) return undefined;
      const changes = new Map(edits.flatMap((edit) => [...(edit(file, graph, copyOf) ?? [])]));
      const edited = editFields(file, graph, (number, value) => {
        const isMapped =
          mapsWeights &&
          number === GRAPH.initializer &&
          value.end - value.start > LEAST_MAPPED_BYTES;
        return changes.get(value.start) ?? (isMapped ? [[number, copyOf(value)]] : undefined);
      });
      return [[part, edited]];
    });
  } finally {
    file.close();
  }
}
