export interface BuiltIn {
  load: () => Promise<Record<string, unknown>>;
  /** A text body that the handler answers, for the curl lines that the servers print. */
  sample: string;
}

/** Loaded lazily, so that no model pays for another's libraries. */
export const BUILT_INS = new Map<string, BuiltIn>([
  [
    'feature_extraction',
    { load: () => import('./feature-extraction.js'), sample: 'Hello, world.' },
  ],
  [
    'image_classifier',
    {
      load: () => import('./image-classifier.js'),
      // One grey pixel, as a PNG in base64.
      sample:
        'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==',
    },
  ],
]);
