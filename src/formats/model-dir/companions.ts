// The files that lie beside a model.

import { TRANSFORMER_CONFIGS } from './sentence-modules.js';

export const CHECKPOINT_CONFIG = 'config.json';

/** What `export` writes of a Marian checkpoint's source.spm. */
export const MARIAN_SOURCE = 'source_spm.json';

export const CHAT_TEMPLATE = 'chat_template.jinja';

/** What `export` writes for a speech model: the graph of its spectrogram, and its languages' codes by name. */
export const SPEECH_FEATURES = 'speech_features.onnx';
export const LANGUAGE_NAMES = 'language_names.json';

export const TOKENIZER_FILES = [
  'tokenizer.json',
  'tokenizer_config.json',
  'special_tokens_map.json',
  'added_tokens.json',
  'vocab.txt',
  MARIAN_SOURCE,
];

/** What sentence-transformers adds to a checkpoint. Its modules.json may name further folders. */
export const SENTENCE_FILES = [
  ...TRANSFORMER_CONFIGS,
  'config_sentence_transformers.json',
  'modules.json',
  '1_Pooling/config.json',
];

export const LABEL_FILES = ['index_to_name.json'];

/** The model config of a folder that has no manifest. TorchServe's examples use these names. */
export const CONFIG_FILES = ['model-config.yaml', 'model_config.yaml', 'model-config.yml'];
