import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Tokenizer as NativeTokenizer } from 'tokenizers';
import { isFile } from '../archive/handler-name.js';
import { readJsonObject } from '../bodies/json-file.js';
import type { Context } from '../handler/context.js';
import { messageOf } from '../handler/errors.js';
import { countSetting } from '../handler/handler-settings.js';

/** Far more than a token takes in any ordinary text. */
const CHARACTERS_PER_TOKEN = 16;

export interface Encoding {
  ids: number[];
  typeIds: number[];
  /** Whether the text was longer than the model takes. */
  truncated: boolean;
}

/** A Hugging Face tokenizer that truncates to the model's length and never pads. */
export class Tokenizer {
  readonly #native: NativeTokenizer;

  /** @internal */
  constructor(
    native: NativeTokenizer,
    /** In tokens, the special ones included. */
    readonly maxLength: number,
    readonly padId: number,
  ) {
    native.disablePadding();
    native.setTruncation(maxLength);
    this.#native = native;
  }

  /** Works on another thread, so texts that are encoded together run in parallel. */
  async encode(text: string): Promise<Encoding> {
    // The library tokenizes all of a text before it truncates: seconds, for some megabytes. So it
    // is given a prefix, and a longer one until the cut falls well beyond the tokens that are kept.
    for (let length = this.maxLength * CHARACTERS_PER_TOKEN; ; length *= 4) {
      const encoding = await this.#native.encode(text.slice(0, length));
      const windowsCut = encoding.getOverflowing().length;
      if (length >= text.length || windowsCut > 1) {
        return {
          ids: encoding.getIds(),
          typeIds: encoding.getTypeIds(),
          truncated: windowsCut > 0,
        };
      }
    }
  }
}

/**
 * Loads the model directory's `tokenizer.json`. Its length limit is `handler.maxLength`, else that
 * of the sentence-transformers config, else the tokenizer's own; never more than the model takes.
 */
export function loadTokenizer(context: Context): Tokenizer {
  const { modelDir } = context;
  const path = join(modelDir, 'tokenizer.json');
  if (!isFile(path)) {
    throw new Error(
      `A text model needs its tokenizer.json, and ${modelDir} has none. Add it with --extra-files.`,
    );
  }
  const library = createRequire(import.meta.url)('tokenizers') as {
    Tokenizer: typeof NativeTokenizer;
  };
  let native: NativeTokenizer;
  try {
    native = library.Tokenizer.fromFile(path);
  } catch (cause) {
    throw new Error(`Cannot read ${path}: ${messageOf(cause)}`, { cause });
  }

  const config = readJsonObject(join(modelDir, 'config.json'));
  const padId = typeof config.pad_token_id === 'number' ? config.pad_token_id : 0;
  return new Tokenizer(native, maxLengthOf(context, config, padId), padId);
}

function maxLengthOf(context: Context, config: Record<string, unknown>, padId: number): number {
  // A tokenizer with no limit states an absurd one.
  const sane = (value: unknown): number | undefined =>
    typeof value === 'number' && value > 0 && value < 1e9 ? value : undefined;
  const stated = (file: string, key: string): number | undefined =>
    sane(readJsonObject(join(context.modelDir, file))[key]);

  // The RoBERTa family numbers its positions from after the padding id.
  const reserved = /roberta|camembert|mpnet/.test(String(config.model_type)) ? padId + 1 : 0;
  const positions = sane(Number(config.max_position_embeddings) - reserved);
  const chosen = countSetting(context, 'maxLength');
  // With no room beside the special tokens, the library aborts the process.
  if (chosen !== undefined && (chosen < 4 || chosen > (positions ?? Infinity))) {
    throw new Error(
      `handler.maxLength must be from 4 to ${positions ?? "the model's length"}, not ${chosen}`,
    );
  }
  const preferred =
    stated('sentence_bert_config.json', 'max_seq_length') ??
    stated('tokenizer_config.json', 'model_max_length');
  return chosen ?? Math.min(preferred ?? positions ?? 512, positions ?? Infinity);
}
