// The built-in tasks. A new one is a record here, and its handler file.

import {
  CHAT_TEMPLATE,
  CHECKPOINT_CONFIG,
  LABEL_FILES,
  LANGUAGE_NAMES,
  SENTENCE_FILES,
  SPEECH_FEATURES,
  TOKENIZER_FILES,
} from '../src/formats/model-dir/companions.js';
import type { Inspection } from '../src/formats/model-dir/unsupported.js';
import type { GeneratorKind } from '../src/inference/generation/setting-rules.js';
import type { Graph, Input, Task } from './task.js';

const TENSORS: Input = {
  kind: 'tensors',
  libraries: ['onnxruntime-node', 'csv-parse'],
  companions: [],
};

const TEXT: Input = {
  kind: 'text',
  proof: async () => (await import('./proofs/texts.js')).anyText,
  libraries: ['onnxruntime-node', 'tokenizers'],
  companions: [CHECKPOINT_CONFIG, ...TOKENIZER_FILES],
  inspection: async () =>
    (await import('../src/inference/text/tokenizer-settings.js')).inspectTokenizer,
  needs: {
    oneOf: ['tokenizer.json', 'vocab.txt'],
    description: 'a tokenizer.json, or a BERT vocab.txt',
  },
};

const IMAGES: Input = {
  kind: 'images',
  proof: async () => (await import('./proofs/images.js')).anyPicture,
  libraries: ['onnxruntime-node', 'sharp'],
  companions: [CHECKPOINT_CONFIG, 'preprocessor_config.json', 'processor_config.json'],
  inspection: async () => (await import('../src/inference/vision/inspections.js')).inspectProcessor,
};

const AUDIO: Input = {
  ...TEXT,
  kind: 'audio',
  proof: async () => (await import('./proofs/speech.js')).transcribing,
  libraries: [
    ...TEXT.libraries,
    'music-metadata',
    'strtok3',
    ...['wav', 'mp3', 'flac', 'vorbis', 'opus'].map((codec) => `@audio/decode-${codec}`),
  ],
  companions: [...TEXT.companions, 'preprocessor_config.json', SPEECH_FEATURES, LANGUAGE_NAMES],
};

const ENCODING: Task['cost'] = ['inputs', 'characters', 'textLength', 'tokens'];
const GENERATING: Task['cost'] = [
  'inputs',
  'characters',
  'textLength',
  'promptTokens',
  'newTokens',
];
const SEEING: Task['cost'] = ['pixels', 'imageSide', 'imageMemory'];

const BATCHED = { batchSize: 8, maxBatchDelay: 5 };
const GREETING = 'Hello, world.';
/** One grey pixel, as a PNG in base64. */
const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==';

/** One sample of silence, as a WAV file in base64. */
const SILENCE = 'UklGRiYAAABXQVZFZm10IBAAAAABAAEAgD4AAAB9AAACABAAZGF0YQIAAAAAAA==';

const always = (): boolean => true;

const generationInspection = async (kind: GeneratorKind): Promise<Inspection> =>
  (await import('../src/inference/generation/inspection.js')).generationInspection(kind);

const takesText = (graph: Graph): boolean => graph.takes('input_ids');
const takesImage = (graph: Graph): boolean =>
  !takesText(graph) && graph.inputRanks.length === 1 && graph.inputRanks[0] === 4;

/** For any graph whose task does not show. */
export const BASE_TASK: Task = {
  handler: 'base_handler',
  load: () => import('./base-handler.js'),
  fits: () => true,
  reads: TENSORS,
  cost: ['outputValues', 'runTokens'],
  companions: [],
  config: BATCHED,
  comparison: 'numbers',
  measure: 'numbers',
};

const TEXT2TEXT: Task = {
  handler: 'text2text_generation',
  load: () => import('./text2text-generation.js'),
  fits: (graph) =>
    takesText(graph) && ['encoder_hidden_states', 'source_mask'].some((name) => graph.takes(name)),
  checkpoint: {
    name: 'text2text-generation',
    architectures: ['ForConditionalGeneration', 'ForCausalLM', 'LMHeadModel', 'MTModel'],
    encoderDecoder: true,
    cached: true,
  },
  reads: TEXT,
  cost: GENERATING,
  companions: ['generation_config.json', CHAT_TEMPLATE],
  servesOpenAi: always,
  inspection: () => generationInspection('encoder-decoder'),
  config: { ...BATCHED, continuousBatching: true },
  sample: GREETING,
  proof: async () => (await import('./proofs/generators.js')).rewriting,
  comparison: 'numbers',
  measure: 'next tokens',
  signatureName: 'suggest_text',
};

/** No graph or architecture shows such a task, so a model has it only if it is asked for. */
const useOfText2Text = (name: 'summarization' | 'translation', load: Task['load']): Task => ({
  ...TEXT2TEXT,
  handler: name,
  load,
  fits: () => false,
  graphOf: TEXT2TEXT,
  checkpoint: { name, architectures: [], encoderDecoder: true, cached: true },
  inspection: () => generationInspection(name),
});

const TEXT_CLASSIFIER: Task = {
  handler: 'text_classifier',
  load: () => import('./text-classifier.js'),
  fits: (graph) => takesText(graph) && graph.outputRank === 2 && graph.gives('logits'),
  checkpoint: { name: 'text-classification', architectures: ['ForSequenceClassification'] },
  reads: TEXT,
  cost: ENCODING,
  companions: LABEL_FILES,
  config: BATCHED,
  sample: GREETING,
  proof: async () => (await import('./proofs/encoders.js')).classifying,
  comparison: 'ranking',
  measure: 'top labels',
  servesOpenAi: ({ id2label }) => Object.keys(id2label ?? {}).length === 1,
  signatureName: 'predict_text',
  answersWithLabels: true,
};

export const TASKS: readonly Task[] = [
  {
    handler: 'speech_recognition',
    load: () => import('./speech-recognition.js'),
    fits: (graph) => graph.takes('source_mask') && graph.hasOwnArchitecture(),
    checkpoint: {
      name: 'automatic-speech-recognition',
      architectures: ['WhisperForConditionalGeneration'],
      encoderDecoder: true,
      cached: true,
    },
    reads: AUDIO,
    cost: ['audioSeconds'],
    companions: ['generation_config.json'],
    inspection: async () =>
      (await import('../src/inference/speech/settings.js')).inspectSpeechModel,
    config: { ...BATCHED, continuousBatching: true },
    sample: SILENCE,
    comparison: 'numbers',
    servesOpenAi: always,
  },
  TEXT2TEXT,
  useOfText2Text('summarization', () => import('./summarization.js')),
  useOfText2Text('translation', () => import('./translation.js')),
  {
    handler: 'text_generation',
    load: () => import('./text-generation.js'),
    fits: (graph) =>
      takesText(graph) && ['past_key_values', 'cache.0.key'].some((name) => graph.takes(name)),
    checkpoint: {
      name: 'text-generation',
      architectures: ['ForCausalLM', 'LMHeadModel'],
      encoderDecoder: false,
      cached: true,
    },
    reads: TEXT,
    cost: GENERATING,
    companions: TEXT2TEXT.companions,
    servesOpenAi: always,
    inspection: () => generationInspection('causal'),
    config: { ...BATCHED, continuousBatching: true },
    sample: GREETING,
    proof: async () => (await import('./proofs/generators.js')).continuing,
    comparison: 'numbers',
    measure: 'next tokens',
    signatureName: 'suggest_text',
  },
  {
    handler: 'question_answering',
    load: () => import('./question-answering.js'),
    fits: (graph) => takesText(graph) && graph.gives('start_logits'),
    checkpoint: { name: 'question-answering', architectures: ['ForQuestionAnswering'] },
    reads: TEXT,
    cost: ENCODING,
    companions: [],
    inspection: async () =>
      (await import('../src/inference/text/tokenizer-settings.js')).inspectQuestionOrder,
    config: BATCHED,
    sample: '{"question": "Who came?", "context": "Ada came."}',
    proof: async () => (await import('./proofs/encoders.js')).answering,
    comparison: 'ranking',
    measure: 'answers',
  },
  {
    handler: 'feature_extraction',
    load: () => import('./feature-extraction.js'),
    fits: (graph) =>
      takesText(graph) &&
      graph.gives('last_hidden_state', 'sentence_embedding', 'token_embeddings'),
    checkpoint: { name: 'feature-extraction', architectures: ['Model'], marker: '1_Pooling' },
    reads: TEXT,
    cost: ENCODING,
    companions: SENTENCE_FILES,
    inspection: async () =>
      (await import('../src/inference/text/sentence-inspection.js')).inspectSentenceModel,
    config: BATCHED,
    sample: GREETING,
    proof: async () => (await import('./proofs/encoders.js')).embedding,
    comparison: 'cosine',
    measure: 'cosine',
    servesOpenAi: always,
    signatureName: 'embed_text',
  },
  TEXT_CLASSIFIER,
  {
    handler: 'zero_shot_classification',
    load: () => import('./zero-shot-classification.js'),
    // Its graph is any classifier's, so a model has it only if it is asked for.
    fits: () => false,
    graphOf: TEXT_CLASSIFIER,
    checkpoint: { name: 'zero-shot-classification', architectures: [] },
    reads: TEXT,
    cost: ENCODING,
    companions: [],
    config: BATCHED,
    sample:
      '{"inputs": "Hello, world.", "parameters": {"candidate_labels": ["greeting", "threat"]}}',
    proof: async () => (await import('./proofs/encoders.js')).entailing,
    comparison: 'ranking',
    measure: 'top labels',
  },
  {
    handler: 'token_classification',
    load: () => import('./token-classification.js'),
    fits: (graph) => takesText(graph) && graph.hasOwnArchitecture(),
    checkpoint: { name: 'token-classification', architectures: ['ForTokenClassification'] },
    reads: TEXT,
    cost: ENCODING,
    companions: LABEL_FILES,
    config: BATCHED,
    sample: GREETING,
    proof: async () => (await import('./proofs/encoders.js')).tagging,
    comparison: 'numbers',
    measure: 'entities',
    signatureName: 'tag_text',
    answersWithLabels: true,
  },
  {
    handler: 'fill_mask',
    load: () => import('./fill-mask.js'),
    fits: (graph) => takesText(graph) && graph.hasOwnArchitecture(),
    checkpoint: { name: 'fill-mask', architectures: ['ForMaskedLM'] },
    reads: TEXT,
    cost: ENCODING,
    companions: [],
    config: BATCHED,
    // One mask in each of the two usual spellings; the other is read as text.
    sample: 'Paris is the [MASK] of France. Rome is the <mask> of Italy.',
    proof: async () => (await import('./proofs/encoders.js')).filling,
    comparison: 'ranking',
    measure: 'top tokens',
  },
  {
    handler: 'object_detector',
    load: () => import('./object-detector.js'),
    fits: (graph) => !takesText(graph) && graph.gives('boxes', 'pred_boxes'),
    checkpoint: { name: 'object-detection', architectures: ['ForObjectDetection'] },
    reads: IMAGES,
    cost: SEEING,
    companions: LABEL_FILES,
    inspection: async () =>
      (await import('../src/inference/vision/inspections.js')).inspectDetector,
    // It runs one image at a time, so waiting for a batch gains nothing.
    config: {},
    sample: PIXEL,
    proof: async () => (await import('./proofs/images.js')).detecting,
    comparison: 'boxes',
    measure: 'detections',
    answersWithLabels: true,
  },
  {
    handler: 'image_feature_extraction',
    load: () => import('./image-feature-extraction.js'),
    fits: (graph) =>
      takesImage(graph) && graph.gives('image_embedding') && graph.hasOwnArchitecture(),
    checkpoint: { name: 'image-feature-extraction', architectures: ['Model'] },
    reads: IMAGES,
    cost: SEEING,
    companions: [],
    config: BATCHED,
    sample: PIXEL,
    proof: async () => (await import('./proofs/images.js')).embeddingPictures,
    comparison: 'cosine',
    measure: 'cosine',
  },
  {
    handler: 'image_classifier',
    load: () => import('./image-classifier.js'),
    fits: (graph) => takesImage(graph) && graph.outputRank === 2 && graph.givesScores(),
    checkpoint: { name: 'image-classification', architectures: ['ForImageClassification'] },
    reads: IMAGES,
    cost: SEEING,
    companions: LABEL_FILES,
    config: BATCHED,
    sample: PIXEL,
    proof: async () => (await import('./proofs/images.js')).labelling,
    comparison: 'ranking',
    measure: 'top labels',
    answersWithLabels: true,
  },
  {
    handler: 'image_segmenter',
    load: () => import('./image-segmenter.js'),
    fits: (graph) => takesImage(graph) && graph.outputRank === 4 && graph.gives('out', 'logits'),
    checkpoint: { name: 'semantic-segmentation', architectures: ['ForSemanticSegmentation'] },
    reads: IMAGES,
    cost: SEEING,
    companions: [],
    config: BATCHED,
    sample: PIXEL,
    proof: async () => (await import('./proofs/images.js')).segmenting,
    comparison: 'pixels',
    measure: 'pixels',
  },
  BASE_TASK,
];

export function taskOfHandler(handler: string | undefined): Task | undefined {
  return TASKS.find((task) => task.handler === handler);
}

export function inspectionsOf(task: Task): Promise<Inspection[]> {
  return Promise.all([task.reads, task].flatMap(({ inspection }) => inspection?.() ?? []));
}

/** For messages that list what there is. */
export function builtInNames(): string {
  return TASKS.map(({ handler }) => handler)
    .sort()
    .join(', ');
}

/** Every file beside a model that some built-in reads. */
export function companionFiles(): string[] {
  return [...new Set(TASKS.flatMap((task) => [...task.reads.companions, ...task.companions]))];
}
