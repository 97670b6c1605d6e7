// A tokenizer.json, and the changes that its class makes to the steps in it.

import { isRecord } from '../../formats/values/record.js';
import type { TokenizerSettings } from './tokenizer-settings.js';

type Step = Record<string, unknown>;

const PARTS = [
  'truncation',
  'padding',
  'added_tokens',
  'normalizer',
  'pre_tokenizer',
  'post_processor',
  'decoder',
];
const NORMALIZER_FIELDS = {
  do_lower_case: 'lowercase',
  strip_accents: 'strip_accents',
  tokenize_chinese_chars: 'handle_chinese_chars',
};
/** SentencePiece's sign for a space. */
const SPACE = '▁';

export interface Definition {
  /** Everything but the vocabulary. */
  parts: Record<string, unknown>;
  /** The file's text, with these parts. */
  textWith(parts: Record<string, unknown>): string;
}

/** The vocabulary is nearly all of the file and usually comes last. Then it is left unparsed. */
export function parseDefinition(text: string): Definition {
  const at = text.search(/,\s*"model"\s*:\s*\{/);
  try {
    const parts = JSON.parse(`${text.slice(0, at)}}`) as Step;
    if (PARTS.every((name) => name in parts))
      return { parts, textWith: (own) => JSON.stringify(own).slice(0, -1) + text.slice(at) };
  } catch {
    // It has another order.
  }
  const { model, ...parts } = JSON.parse(text) as Step;
  return { parts, textWith: (own) => JSON.stringify({ ...own, model }) };
}

export function withSettings(parts: Step, { kind, values, overrides }: TokenizerSettings): Step {
  if (!kind || !overrides) return parts;
  const { add_prefix_space: prefix = false, trim_offsets: trims = true } = values;
  const result = { ...parts };

  result.normalizer = withFields(
    parts.normalizer,
    (kind.normalizes ?? []).map((key) => [
      NORMALIZER_FIELDS[key],
      key === 'strip_accents' ? (values[key] ?? null) : Boolean(values[key]),
    ]),
  );
  const { pre_tokenizer: splitter } = parts;
  if (kind.prefixesDeeply && prefix) result.pre_tokenizer = withPrefixThroughout(splitter);
  else if (typeof prefix === 'boolean' && isRecord(splitter) && splitter.type === 'ByteLevel')
    result.pre_tokenizer = { ...splitter, add_prefix_space: prefix };
  if (kind.trimsOffsets) {
    result.post_processor = withFields(parts.post_processor, [
      ['add_prefix_space', Boolean(prefix)],
      ['trim_offsets', Boolean(trims)],
    ]);
  }
  // The class's own frame takes the place of the post-processor, and so of its trimming of offsets.
  if (kind.frame) result.post_processor = null;

  const isRebuilt = kind.rebuilds && (prefix !== null || values.from_slow);
  if (!isRebuilt || stepsOf(splitter).some(({ type }) => type === 'ByteLevel')) return result;
  const rebuild = kind.rebuilds === 'llama' ? llamaSteps : t5Steps;
  return { ...result, ...rebuild(Boolean(prefix), values.legacy !== false, parts) };
}

/** Sets those of the fields that the step has. */
function withFields(step: unknown, fields: [string, unknown][]): unknown {
  if (!isRecord(step)) return step;
  return { ...step, ...Object.fromEntries(fields.filter(([name]) => name in step)) };
}

function withPrefixThroughout(step: unknown): unknown {
  return isRecord(step) && Array.isArray(step.pretokenizers)
    ? { ...step, pretokenizers: step.pretokenizers.map(withPrefixThroughout) }
    : withFields(step, [['add_prefix_space', true]]);
}

function stepsOf(step: unknown): Step[] {
  if (!isRecord(step)) return [];
  const inner = step.normalizers ?? step.pretokenizers;
  return Array.isArray(inner) ? inner.flatMap(stepsOf) : [step];
}

function metaspace(prefix: boolean, isLegacy: boolean, split: boolean): Step {
  const scheme = !prefix ? 'never' : isLegacy ? 'always' : 'first';
  return { type: 'Metaspace', replacement: SPACE, prepend_scheme: scheme, split };
}

function llamaSteps(prefix: boolean, isLegacy: boolean): Step {
  const normalizers = [
    ...(prefix ? [{ type: 'Prepend', prepend: SPACE }] : []),
    { type: 'Replace', pattern: { String: ' ' }, content: SPACE },
  ];
  const decoders = [
    { type: 'Replace', pattern: { String: SPACE }, content: ' ' },
    { type: 'ByteFallback' },
    { type: 'Fuse' },
    ...(prefix ? [{ type: 'Strip', content: ' ', start: 1, stop: 0 }] : []),
  ];
  return {
    normalizer: isLegacy ? { type: 'Sequence', normalizers } : null,
    pre_tokenizer: isLegacy ? null : metaspace(prefix, isLegacy, false),
    decoder: { type: 'Sequence', decoders },
  };
}

function t5Steps(prefix: boolean, isLegacy: boolean, { normalizer }: Step): Step {
  const normalizers = [
    ...stepsOf(normalizer).filter(({ type }) => type === 'Precompiled'),
    { type: 'Strip', strip_left: false, strip_right: true },
    { type: 'Replace', pattern: { Regex: ' {2,}' }, content: SPACE },
  ];
  const step = metaspace(prefix, isLegacy, true);
  return { normalizer: { type: 'Sequence', normalizers }, pre_tokenizer: step, decoder: step };
}
