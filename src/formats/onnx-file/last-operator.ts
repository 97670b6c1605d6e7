import { GRAPH, MODEL, NODE } from './onnx-fields.js';
import { ProtobufFile } from './protobuf-file.js';

/** They pass values on without changing what those mean. */
const PASSING = /^(Identity|Cast|Reshape|Flatten|Squeeze|Unsqueeze|Transpose|Resize)$/;

/** The operator that works out an output's values, such as `Softmax`. Undefined if the file does not show it. */
export function lastOperatorOf(path: string, output: string): string | undefined {
  const file = new ProtobufFile(path);
  try {
    let wanted = output;
    // A node comes after those that feed it.
    for (const node of file.select(file.root, MODEL.graph, GRAPH.node).reverse()) {
      if (file.text(node, NODE.output) !== wanted) continue;
      const operator = file.text(node, NODE.opType);
      if (!PASSING.test(operator)) return operator;
      wanted = file.text(node, NODE.input);
    }
    return undefined;
  } catch {
    // ONNX Runtime's own format is not protobuf.
    return undefined;
  } finally {
    file.close();
  }
}
