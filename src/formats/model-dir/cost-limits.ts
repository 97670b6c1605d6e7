// The units in which a request's cost is counted, and the setting that limits each.

export interface CostUnit {
  /** Its limit's name under `node:`. */
  setting: string;
  /** The limit where that is not set. */
  usual: number;
  /** What a message calls it. */
  noun: string;
  /** About how long one takes, with a token through an encoder as 1. It decides which requests go first. */
  weight: number;
}

export const COST_UNITS = {
  objects: { setting: 'maxObjects', usual: 2 ** 21, noun: 'lists and maps', weight: 0 },
  /** Of one list. */
  inputs: { setting: 'maxInputs', usual: 2048, noun: 'inputs', weight: 0 },
  /** That a tokenizer has to read of one text. While it does, each can take 270 bytes. */
  textLength: { setting: 'maxTextLength', usual: 2 ** 21, noun: 'characters of a text', weight: 0 },
  characters: { setting: 'maxCharacters', usual: 2 ** 26, noun: 'characters', weight: 1 / 32 },
  tokens: { setting: 'maxTokens', usual: 2 ** 18, noun: 'tokens', weight: 1 },
  /** The `input_ids` of a tensor request that cannot be run in slices. */
  runTokens: { setting: 'maxRunTokens', usual: 49_152, noun: 'tokens in one run', weight: 0 },
  outputValues: { setting: 'maxOutputValues', usual: 2 ** 27, noun: 'output values', weight: 0 },
  // A generator's requests take turns at each step, so none has to go first.
  promptTokens: { setting: 'maxPromptTokens', usual: 2 ** 21, noun: 'prompt tokens', weight: 0 },
  /** The longest list of inputs, each with the default number of new tokens. */
  newTokens: { setting: 'maxNewTokens', usual: 2048 * 256, noun: 'new tokens', weight: 0 },
  /** As they are decoded. The limit is Pillow's, and so the Python worker's. */
  pixels: { setting: 'maxPixels', usual: 178_956_970, noun: 'pixels', weight: 1 / 8192 },
  imageSide: { setting: 'maxImageSide', usual: 2 ** 24, noun: 'pixels along a side', weight: 0 },
  imageMemory: { setting: 'maxImageMemory', usual: 1.25e9, noun: 'bytes of memory', weight: 0 },
  inputPixels: {
    setting: 'maxInputPixels',
    usual: 2 ** 22,
    noun: 'pixels for the model',
    weight: 1 / 512,
  },
  audioSeconds: { setting: 'maxAudioSeconds', usual: 1800, noun: 'seconds of audio', weight: 0 },
} as const satisfies Record<string, CostUnit>;

export type LimitedUnit = keyof typeof COST_UNITS;
export type LimitSetting = (typeof COST_UNITS)[LimitedUnit]['setting'];
