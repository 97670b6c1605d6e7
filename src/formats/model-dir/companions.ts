/** The files beside a model that handlers read. */
export const COMPANION_FILES = [
  'config.json',
  'generation_config.json',
  'tokenizer.json',
  'tokenizer_config.json',
  'special_tokens_map.json',
  'vocab.txt',
  'sentence_bert_config.json',
  'modules.json',
  '1_Pooling/config.json',
  'preprocessor_config.json',
  'index_to_name.json',
];

/** The model config of a folder that has no manifest. TorchServe's examples use these names. */
export const CONFIG_FILES = ['model-config.yaml', 'model_config.yaml', 'model-config.yml'];
