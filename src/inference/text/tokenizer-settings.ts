// Gathers a tokenizer's settings from its small files, in the order of precedence that Transformers has.

import { MARIAN_SOURCE } from '../../formats/model-dir/companions.js';
import type { Inspection, Unsupported } from '../../formats/model-dir/unsupported.js';
import { isRecord } from '../../formats/values/record.js';
import type { Files } from './model-files.js';
import { transformerSettings } from './sentence-modules.js';
import { classNamed, classOfModelType, type TokenizerClass } from './tokenizer-classes.js';

type Config = Record<string, unknown>;

const CONFIG_FILE = 'tokenizer_config.json';
/** Transformers 5's class for a tokenizer.json that is complete in itself. */
const PLAIN_CLASS = 'TokenizersBackend';

export interface TokenizerSettings {
  /** Undefined if the class is not implemented. */
  kind: TokenizerClass | undefined;
  /** What the files say. */
  stated: Config;
  /** The same, over the class's defaults. */
  values: Config;
  /**
   * Whether the settings are laid over tokenizer.json. A model may come with that file alone. It was
   * saved with its settings applied, and the class's defaults would undo them.
   */
  overrides: boolean;
}

export function readTokenizerSettings(files: Files): TokenizerSettings {
  const config = files.json(CONFIG_FILE);
  const model = files.json('config.json');
  const name = config.tokenizer_class ?? model.tokenizer_class;
  const named =
    typeof name === 'string'
      ? classNamed(name === PLAIN_CLASS ? 'PreTrained' : name)
      : classOfModelType(String(model.model_type));
  // Another converter's tokenizer.json for Marian splits some texts otherwise than Python.
  const kind = named?.isMarian && !files.pathOf(MARIAN_SOURCE) ? undefined : named;

  // Only an older tokenizer, which lacks added_tokens_decoder, has its special_tokens_map.json read.
  const older = 'added_tokens_decoder' in config ? {} : files.json('special_tokens_map.json');
  const additional = [config, older].flatMap((file) => file.additional_special_tokens ?? []);
  const { tokenizer_args, processor_kwargs } = transformerSettings(files).values;
  const stated: Config = {
    ...config,
    ...older,
    ...(additional.length > 0 && { additional_special_tokens: additional }),
    ...[tokenizer_args, processor_kwargs].find(isRecord),
  };
  return {
    kind,
    stated,
    values: { ...kind?.defaults, ...stated },
    overrides: files.pathOf(CONFIG_FILE) !== undefined && name !== PLAIN_CLASS && !!kind,
  };
}

/** A special token is given as its text, or as an object with flags. */
export function contentOf(token: unknown): string | undefined {
  const content = isRecord(token) ? token.content : token;
  return typeof content === 'string' && content !== '' ? content : undefined;
}

export const inspectTokenizer: Inspection = (files) => {
  const { kind, stated, values } = readTokenizerSettings(files);
  const model = files.json('config.json');
  const found: Unsupported[] = [];
  const asItIs = 'the text is split as tokenizer.json or vocab.txt alone says';
  const report = (name: string, instead = asItIs, file = CONFIG_FILE): void =>
    void found.push({ name, file, instead });

  const hasCode = (map: unknown): boolean =>
    Array.isArray(map) || (isRecord(map) && Boolean(map.AutoTokenizer));
  const hasOwnClass = typeof stated.tokenizer_class === 'string';
  const classFile = hasOwnClass ? CONFIG_FILE : 'config.json';
  if (hasCode(stated.auto_map)) report('auto_map');
  else if (!hasOwnClass && hasCode(model.auto_map)) report('auto_map', asItIs, classFile);
  else if (!kind) {
    const name = stated.tokenizer_class ?? model.tokenizer_class;
    report(
      typeof name === 'string' ? name : `${String(model.model_type)}-tokenizer`,
      asItIs,
      classFile,
    );
  }

  if (values.from_slow && !kind?.rebuilds) report('from_slow');
  if (kind?.isMarian && values.separate_vocabs) report('separate_vocabs', 'one vocabulary is used');
  if (values.fast_tokenizer_files) report('fast_tokenizer_files');
  if (values.fix_mistral_regex) report('fix_mistral_regex');
  const fill = kind?.defaults.fill_token && contentOf(values.fill_token);
  if (typeof fill === 'string') report('fill_token', `${fill} is read as ordinary text`);
  return found;
};

/** The pipeline puts the context first for a tokenizer that pads on the left. */
export const inspectQuestionOrder: Inspection = (files) =>
  readTokenizerSettings(files).values.padding_side === 'left'
    ? [{ name: 'padding_side', file: CONFIG_FILE, instead: 'the question goes before the context' }]
    : [];
