import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Tokenizer as NativeTokenizer } from 'tokenizers';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { readJsonObject } from '../../formats/values/json-file.js';
import { isRecord } from '../../formats/values/record.js';
import { decodeText } from '../../formats/values/text.js';
import type { Context } from '../../sdk/handler/context.js';
import { messageOf } from '../../sdk/handler/errors.js';
import { expects } from '../../formats/values/expects.js';
import { handlerSetting } from '../../sdk/handler/handler-settings.js';
import { Tokenizer, type Layout } from './tokenizer.js';
import { wordPieceDefinition } from './word-piece.js';

type Config = Record<string, unknown>;

/**
 * Loads the model directory's `tokenizer.json`, else its BERT `vocab.txt`. The length limit is
 * `handler.maxLength`, else the sentence-transformers config's, else the tokenizer's own; and never
 * more than the model takes.
 *
 * @param fixedLength For a model that was exported with one length only.
 */
export async function loadTokenizer(context: Context, fixedLength = Infinity): Promise<Tokenizer> {
  const read = (file: string): Config => readJsonObject(join(context.modelDir, file));
  const [model, config] = [
    read('config.json'),
    { ...read('special_tokens_map.json'), ...read('tokenizer_config.json') },
  ];
  const { native, definition } = openNative(context.modelDir, config);
  native.disablePadding();
  native.disableTruncation();

  const idOf = (role: string, ...usual: string[]): number | undefined => {
    const stated = config[role];
    const names = [isRecord(stated) ? stated.content : stated, ...usual].filter(
      (name) => typeof name === 'string',
    );
    return names.map((name) => native.tokenToId(name)).find((id) => id !== null) ?? undefined;
  };
  const padId =
    typeof model.pad_token_id === 'number'
      ? model.pad_token_id
      : (idOf('pad_token', '[PAD]', '<pad>') ?? 0);
  const limits = [read('sentence_bert_config.json').max_seq_length, config.model_max_length];
  return new Tokenizer(native, [await layoutOf(native), await layoutOf(native, 'a')], {
    maxLength: Math.min(maxLengthOf(context, model, limits, padId), fixedLength),
    padId,
    maskId: idOf('mask_token', '[MASK]', '<mask>'),
    unknownId: idOf('unk_token', '[UNK]', '<unk>'),
    marksSubwords: /"continuing_subword_prefix": ?"[^"]/.test(definition),
    cleansUp: config.clean_up_tokenization_spaces === true,
  });
}

function openNative(
  modelDir: string,
  config: Config,
): { native: NativeTokenizer; definition: string } {
  const path = ['tokenizer.json', 'vocab.txt'].map((name) => join(modelDir, name)).find(isFile);
  if (!path) {
    throw new Error(
      `A text model needs its tokenizer.json, or a BERT vocab.txt, and ${modelDir} has neither. Add one with --extra-files.`,
    );
  }
  const library = createRequire(import.meta.url)('tokenizers') as {
    Tokenizer: typeof NativeTokenizer;
  };
  try {
    const text = decodeText(readFileSync(path));
    if (text === undefined) throw new Error('it is not UTF-8 text');
    const definition = path.endsWith('.json')
      ? text
      : JSON.stringify(wordPieceDefinition(text, config));
    return { native: library.Tokenizer.fromString(definition), definition };
  } catch (cause) {
    throw new Error(`Cannot read ${path}: ${messageOf(cause)}`, { cause });
  }
}

/** Learns where the special tokens go by watching the library place them. */
async function layoutOf(native: NativeTokenizer, pair?: string): Promise<Layout> {
  const encoding = await native.encode('a', pair);
  const [ids, typeIds, parts, special] = [
    encoding.getIds(),
    encoding.getTypeIds(),
    encoding.getSequenceIds(),
    encoding.getSpecialTokensMask(),
  ];
  return ids.flatMap((id, at): Layout => {
    const typeId = typeIds[at] ?? 0;
    if (special[at]) return [{ id, typeId }];
    const continues = at > 0 && !special[at - 1] && parts[at - 1] === parts[at];
    return continues ? [] : [{ part: parts[at] ?? 0, typeId }];
  });
}

function maxLengthOf(context: Context, model: Config, stated: unknown[], padId: number): number {
  // A tokenizer with no limit states an absurd one.
  const isSane = (value: unknown): value is number =>
    typeof value === 'number' && value > 0 && value < 1e9;
  // The RoBERTa family numbers its positions from after the padding id.
  const reserved = /roberta|camembert|mpnet/.test(String(model.model_type)) ? padId + 1 : 0;
  // T5's positions are relative, so its n_positions is no limit.
  const absolute =
    model.max_position_embeddings ?? (model.is_encoder_decoder ? undefined : model.n_positions);
  const positions = [Number(absolute) - reserved].find(isSane);
  const usual = Math.min(stated.find(isSane) ?? positions ?? 512, positions ?? Infinity);
  return handlerSetting(context, 'maxLength', expects.whole(8, positions)) ?? usual;
}
