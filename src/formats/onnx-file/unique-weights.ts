// When ONNX Runtime saves a model's weights apart, each branch of the graph gets its initializers
// twice: as they were, and then as they are. It refuses to open that.

import { ATTRIBUTE, GRAPH, MODEL, NODE, TENSOR } from './onnx-fields.js';
import { editFields, type Field } from './protobuf-edit.js';
import { ProtobufFile, type Span } from './protobuf-file.js';

/** The model, with only the last initializer of each name in each of its graphs. */
export function withUniqueWeights(path: string): Buffer {
  const file = new ProtobufFile(path);
  const within = (message: Span, wanted: number, edit: (part: Span) => Buffer): Buffer =>
    editFields(file, message, (number, part) =>
      number === wanted ? [[number, edit(part)]] : undefined,
    );
  const editNode = (node: Span): Buffer =>
    within(node, NODE.attribute, (attribute) => within(attribute, ATTRIBUTE.graph, editGraph));

  function editGraph(graph: Span): Buffer {
    const last = new Map(
      file
        .select(graph, GRAPH.initializer)
        .map((tensor) => [file.text(tensor, TENSOR.name), tensor.start]),
    );
    const kept = new Set(last.values());
    return editFields(file, graph, (number, part): Field[] | undefined => {
      if (number === GRAPH.initializer) return kept.has(part.start) ? undefined : [];
      const branches =
        number === GRAPH.node ? file.select(part, NODE.attribute, ATTRIBUTE.graph) : [];
      return branches.length > 0 ? [[number, editNode(part)]] : undefined;
    });
  }

  try {
    return within(file.root, MODEL.graph, editGraph);
  } finally {
    file.close();
  }
}
