import { readOnnxOutline } from '../../formats/onnx-file/onnx-outline.js';
import { readJsonObject } from '../../formats/values/json-file.js';

/** The built-in handler that a model's signature calls for, with its `config.json` where that is not enough. */
export function fittingHandler(onnxPath: string, configPath: string | undefined): string {
  const { inputs, outputs } = readOnnxOutline(onnxPath);
  const takes = (name: string): boolean => inputs.some((input) => input.name.startsWith(name));
  const gives = (...names: string[]): boolean => outputs.some(({ name }) => names.includes(name));
  const outputRank = outputs[0]?.rank;

  if (takes('input_ids')) {
    if (takes('encoder_hidden_states')) return 'text2text_generation';
    if (takes('past_key_values')) return 'text_generation';
    if (gives('start_logits')) return 'question_answering';
    if (gives('last_hidden_state', 'sentence_embedding', 'token_embeddings'))
      return 'feature_extraction';
    if (outputRank === 2 && gives('logits')) return 'text_classifier';
    const architectures = String(configPath && readJsonObject(configPath).architectures);
    if (architectures.includes('ForTokenClassification')) return 'token_classification';
    if (architectures.includes('ForMaskedLM')) return 'fill_mask';
  } else if (gives('boxes', 'pred_boxes')) {
    return 'object_detector';
  } else if (inputs.length === 1 && inputs[0]?.rank === 4) {
    if (outputRank === 2) return 'image_classifier';
    if (outputRank === 4 && gives('out', 'logits')) return 'image_segmenter';
  }
  return 'base_handler';
}
