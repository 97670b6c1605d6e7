// What a generator's graph says of itself, beyond its inputs and outputs.

import { isRecord } from '../values/record.js';
import { ATTRIBUTE, ENTRY, GRAPH, MODEL, NODE } from './onnx-fields.js';
import { ProtobufFile, type Span } from './protobuf-file.js';

const MARK = 'torchserve_node.generator';
const FORMAT = 1;

export interface GeneratorFacts {
  /** Of a packed graph: the multiply-adds for a token, and those for each token that it attends to. */
  packed?: { weights: number; attention: number };
  hasGroupQueryAttention: boolean;
  /** Whether it scales its activations for a whole run, so that a token's scores depend on what else the run holds. */
  scalesByRun: boolean;
}

/** @throws if it is packed in a format that this version does not know */
export function readGeneratorFacts(path: string): GeneratorFacts {
  const file = new ProtobufFile(path);
  try {
    const mark = file
      .select(file.root, MODEL.metadata)
      .find((entry) => file.text(entry, ENTRY.key) === MARK);
    const operators = new Set(operatorsOf(file, file.select(file.root, MODEL.graph)));
    return {
      ...(mark && { packed: packedFacts(file.text(mark, ENTRY.value)) }),
      hasGroupQueryAttention: operators.has('GroupQueryAttention'),
      scalesByRun: operators.has('DynamicQuantizeLinear') || operators.has('DynamicQuantizeMatMul'),
    };
  } finally {
    file.close();
  }
}

function packedFacts(text: string): GeneratorFacts['packed'] {
  const stated: unknown = JSON.parse(text);
  const { format, weights, attention } = isRecord(stated) ? stated : {};
  if (format !== FORMAT) {
    throw new Error(
      `it is a packed generator of format ${String(format)}, and this version reads format ${FORMAT}. Upgrade torchserve-node, or export the model again with this version`,
    );
  }
  return { weights: Number(weights), attention: Number(attention) };
}

function operatorsOf(file: ProtobufFile, graphs: Span[]): string[] {
  return graphs
    .flatMap((graph) => file.select(graph, GRAPH.node))
    .flatMap((node) => {
      const own = file.text(node, NODE.opType);
      const branches = own === 'If' ? file.select(node, NODE.attribute, ATTRIBUTE.graph) : [];
      return [own, ...operatorsOf(file, branches)];
    });
}
