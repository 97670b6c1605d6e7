export {
  defineEncoder,
  type Encoder,
  type EncoderDefinition,
  type EncoderRequest,
  type EncoderTask,
  type RequestEncoder,
} from '../inference/text/define-encoder.js';
export { defineGenerator } from '../inference/generation/define-generator.js';
export { loadEmbedder } from '../inference/text/embedder.js';
export { loadTokenizer, type TokenizerOptions } from '../inference/text/load-tokenizer.js';
export { normalize, pool, poolingOf, type Pooling } from '../inference/text/pooling.js';
export { textOf } from '../inference/text/read-text.js';
export { padEncodings } from '../inference/text/run-encoder.js';
export {
  slicerOf,
  type Encoding,
  type Tokenizer,
  type Tokens,
} from '../inference/text/tokenizer.js';
