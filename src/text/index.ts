export {
  defineEncoder,
  type Encoder,
  type EncoderDefinition,
  type EncoderTask,
} from './define-encoder.js';
export { defineGenerator } from './generation/define-generator.js';
export { loadTokenizer } from './load-tokenizer.js';
export { normalize, pool, poolingOf, type Pooling } from './pooling.js';
export { textOf } from './read-text.js';
export { slicerOf, type Encoding, type Tokenizer, type Tokens } from './tokenizer.js';
