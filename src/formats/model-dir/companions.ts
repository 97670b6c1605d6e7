// The files that lie beside a model.

export const CHECKPOINT_CONFIG = 'config.json';

export const TOKENIZER_FILES = [
  'tokenizer.json',
  'tokenizer_config.json',
  'special_tokens_map.json',
  'vocab.txt',
];

/** What sentence-transformers adds to a checkpoint. */
export const SENTENCE_FILES = [
  'sentence_bert_config.json',
  'modules.json',
  '1_Pooling/config.json',
];

export const LABEL_FILES = ['index_to_name.json'];

/** The model config of a folder that has no manifest. TorchServe's examples use these names. */
export const CONFIG_FILES = ['model-config.yaml', 'model_config.yaml', 'model-config.yml'];
