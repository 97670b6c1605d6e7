import { readOnnxOutline } from '../archive/onnx-outline.js';

const EMBEDDING_OUTPUTS = ['last_hidden_state', 'sentence_embedding', 'token_embeddings'];

/** The built-in handler that a model's signature calls for. */
export function fittingHandler(onnxPath: string): string {
  const { inputs, outputs } = readOnnxOutline(onnxPath);
  if (
    inputs.some(({ name }) => name === 'input_ids') &&
    outputs.some(({ name }) => EMBEDDING_OUTPUTS.includes(name))
  ) {
    return 'feature_extraction';
  }
  if (inputs.length === 1 && inputs[0]?.rank === 4 && outputs[0]?.rank === 2)
    return 'image_classifier';

  const list = (values: { name: string }[]): string => values.map(({ name }) => name).join(', ');
  throw new Error(
    `No built-in handler fits ${onnxPath}, which takes (${list(inputs)}) and gives (${list(outputs)}). ` +
      `Put a handler.ts beside it, or name a handler with --handler.`,
  );
}
