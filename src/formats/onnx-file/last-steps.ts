// The operators that make a graph's output, read without loading it.

import { GRAPH, MODEL, NODE } from './onnx-fields.js';
import { ProtobufFile, type Span } from './protobuf-file.js';

export interface Step {
  operator: string;
  /** The step that makes one of its inputs. Weights and the graph's inputs have none. */
  before(input: number): Step | undefined;
}

/** The step that makes the value of this name. */
export function readLastStep(path: string, output: string): Step | undefined {
  const file = new ProtobufFile(path);
  try {
    const texts = (node: Span, field: number): string[] =>
      file.select(node, field).map((span) => file.bytes(span).toString());
    const steps = new Map<string, Step>();
    for (const node of file.select(file.root, MODEL.graph, GRAPH.node)) {
      const inputs = texts(node, NODE.input);
      const step: Step = {
        operator: file.text(node, NODE.opType),
        before: (input) => steps.get(inputs[input] ?? ''),
      };
      for (const name of texts(node, NODE.output)) if (name) steps.set(name, step);
    }
    return steps.get(output);
  } finally {
    file.close();
  }
}
