export { normalize, pool, poolingOf, type Pooling } from './pooling.js';
export { readTexts, type TextRequest } from './read-text.js';
export { runEncoder, type EncoderRun } from './run-encoder.js';
export { loadTokenizer, type Encoding, type Tokenizer } from './tokenizer.js';
