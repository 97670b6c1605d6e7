// A tiny model for each task, with an ordinary request, and the makings of costly ones.

import { readFileSync } from 'node:fs';
import { crc32, deflateSync } from 'node:zlib';
import { notes } from './audio.js';
import { fixture, modelDir } from './files.js';

const tokenizer = { 'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') } };
const encoder = (from, ordinary = { inputs: ['the cat', 'a dog'] }, fields = []) => ({
  from,
  files: tokenizer,
  ordinary,
  fields,
});
const generator = (type) => ({
  from: `../packed/${type}`,
  files: { './': { copy: fixture('packed/tokenizer') } },
  ordinary: { inputs: ['the cat', 'a dog'], parameters: { max_new_tokens: 3, do_sample: false } },
  fields: [],
});
const seeing = (from) => ({ from, ordinary: readFileSync(fixture('images/wide.jpg')) });

export function tokenRows(rows, length) {
  const filled = (value) => Array(rows).fill(Array(length).fill(value));
  return { input_ids: filled(7), attention_mask: filled(1), token_type_ids: filled(0) };
}

export const TASK_MODELS = {
  base_handler: { from: 'encoder', ordinary: tokenRows(2, 3) },
  feature_extraction: encoder('encoder'),
  text_classifier: encoder('text-classification', undefined, ['text', 'text_pair']),
  zero_shot_classification: encoder('text-classification', {
    inputs: ['the cat', 'a dog'],
    parameters: { candidate_labels: ['cat', 'dog'] },
  }),
  token_classification: encoder('token-classification'),
  fill_mask: encoder('fill-mask', { inputs: ['the [MASK]', 'a [MASK]'] }),
  question_answering: encoder(
    'question-answering',
    { question: ['who', 'what'], context: 'the cat sat' },
    ['question', 'context'],
  ),
  text_generation: generator('llama'),
  text2text_generation: generator('t5'),
  summarization: generator('bart'),
  translation: generator('marian'),
  image_classifier: seeing('classifier'),
  image_feature_extraction: seeing('../released/image-embedding-1/dino'),
  image_segmenter: seeing('segmenter'),
  object_detector: seeing('faster-rcnn'),
  speech_recognition: { from: '../released/speech-1/whisper', ordinary: notes(1.6) },
};

export function modelOfTask(handler, config) {
  const { from, files } = TASK_MODELS[handler];
  return modelDir({ from, files, handler, config, name: handler });
}

export function pngChunk(type, data) {
  const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
  bytes.writeUInt32BE(data.length);
  bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), bytes.length - 4);
  return bytes;
}

/** A black PNG of one bit a pixel, which is quick to make at any size. With `isWhole` false it has no rows, and may claim other colours. */
export function blackPng(width, height, isWhole = true, { bits = 1, colourType = 0 } = {}) {
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, bits, colourType, 0, 0, 0]);
  header.writeUInt32BE(width, 0);
  header.writeUInt32BE(height, 4);
  const rows = Buffer.alloc(isWhole ? height * (1 + Math.ceil(width / 8)) : 0);
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    pngChunk('IHDR', header),
    pngChunk('IDAT', deflateSync(rows, { level: 1 })),
    pngChunk('IEND', Buffer.alloc(0)),
  ]);
}

/** A MessagePack array, with one byte for each map. */
export function emptyMaps(count) {
  const body = Buffer.alloc(5 + count, 0x80);
  body[0] = 0xdd;
  body.writeUInt32BE(count, 1);
  return body;
}
