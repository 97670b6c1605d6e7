import { join } from 'node:path';
import { expects } from '../../formats/values/expects.js';
import { isRecord } from '../../formats/values/record.js';
import type { Context } from '../../sdk/handler/context.js';
import { handlerSetting } from '../../sdk/handler/handler-settings.js';
import { warnOfUnsupported } from '../onnx/warn-unsupported.js';
import { specialTokensOf } from './added-tokens.js';
import { layoutsOf } from './layouts.js';
import { filesIn } from './model-files.js';
import { openTokenizer } from './native-tokenizer.js';
import { isLimit, positionsOf } from './positions.js';
import { transformerSettings } from './sentence-modules.js';
import { contentOf, inspectTokenizer, readTokenizerSettings } from './tokenizer-settings.js';
import { Tokenizer } from './tokenizer.js';

export interface TokenizerOptions {
  /** A folder within the model's, which holds the tokenizer and its model's `config.json`. */
  folder?: string;
  /** The length limit in tokens, whatever the files and the config say. */
  maxLength?: number;
}

/** A handler that wraps a built-in shares its tokenizer, which can take a hundred megabytes. */
const opened = new WeakMap<Context, Map<string, Promise<Tokenizer>>>();

/**
 * Loads the model directory's `tokenizer.json`, else its BERT `vocab.txt`, with the settings of its
 * `tokenizer_config.json`. The length limit is `handler.maxLength`, else the sentence-transformers
 * config's, else the tokenizer's own; and never more than the model takes.
 *
 * @param options A number is for a model that was exported with that one length only.
 */
export async function loadTokenizer(
  context: Context,
  options: number | TokenizerOptions = Infinity,
): Promise<Tokenizer> {
  const { folder = '', maxLength } =
    typeof options === 'number' ? ({} as TokenizerOptions) : options;
  const own = opened.get(context) ?? new Map<string, Promise<Tokenizer>>();
  opened.set(context, own);
  const opening = own.get(folder) ?? open(context, folder);
  own.set(folder, opening);
  const tokenizer = await opening.catch((error: unknown) => {
    own.delete(folder);
    throw error;
  });
  if (typeof options === 'number')
    return tokenizer.limitedTo(Math.min(options, tokenizer.facts.maxLength));
  if (maxLength === undefined) return tokenizer;
  if (!Number.isInteger(maxLength) || tokenizer.roomFor(1, maxLength) < 1)
    throw new RangeError(`A maxLength of ${maxLength} leaves no room for a text`);
  return tokenizer.limitedTo(maxLength);
}

async function open(context: Context, folder: string): Promise<Tokenizer> {
  const dir = join(context.modelDir, folder);
  const files = filesIn(dir);
  const path = files.pathOf('tokenizer.json') ?? files.pathOf('vocab.txt');
  if (!path) {
    throw new Error(
      `A text model needs its tokenizer.json, or a BERT vocab.txt, and ${dir} has neither. Add one with --extra-files.`,
    );
  }
  warnOfUnsupported(context, inspectTokenizer, dir);
  const model = files.json('config.json');
  const settings = readTokenizerSettings(files);
  const { stated, values } = settings;
  const { native, splitter, parts, special, marksSubwords } = openTokenizer(path, settings, files);

  const idOf = (...tokens: unknown[]): number | undefined =>
    tokens
      .flatMap((token) => contentOf(token) ?? [])
      .map((content) => native.tokenToId(content))
      .find((id) => id !== null) ?? undefined;
  // What tokenizer.json says of truncation and padding counts where the config is silent.
  const saved = (part: string, field: string): unknown =>
    isRecord(parts[part]) ? parts[part][field] : undefined;
  const isLeft = (part: string): boolean =>
    /^left$/i.test(
      String(stated[`${part}_side`] ?? saved(part, 'direction') ?? values[`${part}_side`]),
    );
  // A model that looks for a text's last token knows padding by the id in its own config.
  const padId =
    typeof model.pad_token_id === 'number'
      ? model.pad_token_id
      : (idOf(values.pad_token, saved('padding', 'pad_token'), '[PAD]', '<pad>') ?? 0);

  const { count, idsFor } = positionsOf(model, padId);
  const limit = [
    transformerSettings(files).values.max_seq_length,
    values.model_max_length,
    values.max_len,
  ].find(isLimit);
  const chosen = folder ? undefined : handlerSetting(context, 'maxLength', expects.whole(8, count));
  const maxLength = chosen ?? Math.min(limit ?? count ?? 512, count ?? Infinity);

  return new Tokenizer(
    {
      native,
      splitter,
      special,
      layouts: await layoutsOf(native, settings),
      positionIdsFor: idsFor,
    },
    {
      maxLength,
      padId,
      ownPadId: idOf(values.pad_token, saved('padding', 'pad_token')),
      maskId: idOf(values.mask_token, '[MASK]', '<mask>'),
      unknownId: idOf(values.unk_token, '[UNK]', '<unk>'),
      marksSubwords,
      // A vocab.txt is read by BERT's slow tokenizer, which has another default.
      cleansUp: Boolean(
        values.clean_up_tokenization_spaces ?? (settings.overrides && !path.endsWith('.json')),
      ),
      truncatesLeft: isLeft('truncation'),
      padsLeft: isLeft('padding'),
      specialIds: specialTokensOf(settings).flatMap(([, token]) => idOf(token) ?? []),
    },
  );
}
