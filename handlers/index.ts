export interface BuiltIn {
  load: () => Promise<Record<string, unknown>>;
  reads?: 'text' | 'images';
  /** A text body that the handler answers, for the curl lines that the servers print. */
  sample?: string;
}

type Load = BuiltIn['load'];

const text = (load: Load, sample = 'Hello, world.'): BuiltIn => ({
  load,
  sample,
  reads: 'text',
});

const image = (load: Load): BuiltIn => ({
  load,
  reads: 'images',
  // One grey pixel, as a PNG in base64.
  sample:
    'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==',
});

/** Loaded lazily, so that no model pays for another's libraries. */
export const BUILT_INS = new Map<string, BuiltIn>([
  ['base_handler', { load: () => import('./base-handler.js') }],
  ['feature_extraction', text(() => import('./feature-extraction.js'))],
  // One mask in each of the two usual spellings; the other is read as text.
  [
    'fill_mask',
    text(
      () => import('./fill-mask.js'),
      'Paris is the [MASK] of France. Rome is the <mask> of Italy.',
    ),
  ],
  ['image_classifier', image(() => import('./image-classifier.js'))],
  ['image_segmenter', image(() => import('./image-segmenter.js'))],
  ['object_detector', image(() => import('./object-detector.js'))],
  [
    'question_answering',
    text(
      () => import('./question-answering.js'),
      '{"question": "Who came?", "context": "Ada came."}',
    ),
  ],
  ['text_classifier', text(() => import('./text-classifier.js'))],
  ['text_generation', text(() => import('./text-generation.js'))],
  ['text2text_generation', text(() => import('./text2text-generation.js'))],
  ['token_classification', text(() => import('./token-classification.js'))],
]);
