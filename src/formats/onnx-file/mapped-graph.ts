// Given a path, ONNX Runtime reads the whole file and then copies each weight out of what it read.
// Given a graph that says where in the file each weight lies, it maps them instead: the load is
// shorter, and an embedding table stays in the page cache, shared by all workers.

import { basename } from 'node:path';
import { editFields, encodeFields, type Field } from './protobuf-edit.js';
import { ProtobufFile, type Span } from './protobuf-file.js';
import { lastPositionEdits } from './last-position.js';
import { ENTRY, EXTERNAL, GRAPH, MODEL, TENSOR } from './onnx-fields.js';

/** Smaller ones stay in the graph, where shape inference can read them. */
const LEAST_MAPPED_BYTES = 2 ** 16;

/**
 * The model at `path`, with its large weights as external data in that same file.
 *
 * @param lastPositionOf An output of which only the last position is needed.
 */
export function mappedGraph(path: string, lastPositionOf?: string): Buffer {
  const file = new ProtobufFile(path);
  const mapped = (tensor: Span): Buffer =>
    editFields(file, tensor, (number, { start, end }) => {
      if (number !== TENSOR.rawData || end - start < LEAST_MAPPED_BYTES) return undefined;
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
      const edits = lastPositionOf
        ? lastPositionEdits(file, graph, lastPositionOf, mapped)
        : undefined;
      const edited = editFields(file, graph, (number, value) => {
        const isLarge =
          number === GRAPH.initializer && value.end - value.start > LEAST_MAPPED_BYTES;
        return isLarge ? [[number, mapped(value)]] : edits?.get(value.start);
      });
      return [[part, edited]];
    });
  } finally {
    file.close();
  }
}
