// What a model's config.json says of its positions, and of padding.

type Config = Record<string, unknown>;

/** These number their tokens from the padding id on, and give that number to padding. */
const AFTER_PADDING =
  /roberta|camembert|mpnet|^(data2vec-text|esm|ibert|lilt|longformer|luke|markuplm|xmod)$/;
/** These start at 2, in a table that is 2 longer than the config says. */
const FROM_TWO = /^(mra|nystromformer|yoso)$/;
/** These mix neighbouring tokens in ways that the attention mask does not reach. */
const READS_PADDING = /^(big_bird|canine|convbert|fnet|funnel|mobilebert|mra|nystromformer|yoso)$/;

export interface Positions {
  /** The most tokens that the model has positions for, if it has a limit. */
  count: number | undefined;
  /** Undefined where they count from 0. */
  idsFor?: (ids: readonly number[]) => number[];
}

/** A tokenizer with no limit states an absurd one. */
export function isLimit(value: unknown): value is number {
  return typeof value === 'number' && value > 0 && value < 1e9;
}

export function positionsOf(model: Config, padId: number): Positions {
  const type = String(model.model_type);
  // T5's positions are relative, so its n_positions is no limit.
  const stated = Number(
    model.max_position_embeddings ?? (model.is_encoder_decoder ? undefined : model.n_positions),
  );
  if (!AFTER_PADDING.test(type)) {
    return {
      count: [stated].find(isLimit),
      idsFor: FROM_TWO.test(type) ? (ids) => ids.map((_, at) => at + 2) : undefined,
    };
  }
  const padding = type === 'mpnet' ? 1 : padId;
  return {
    count: [stated - padding - 1].find(isLimit),
    idsFor(ids) {
      let last = padding;
      return ids.map((id) => (id === padding ? padding : ++last));
    },
  };
}

/**
 * Whether padding on the right leaves the model's answer for a text as it is.
 *
 * @param pools Whether the graph makes one row of a text's tokens. It may take the last position for
 * that, unless it knows the padding id and expects padding on the right.
 */
export function ignoresPadding(model: Config, padsLeft: boolean, pools: boolean): boolean {
  if (READS_PADDING.test(String(model.model_type))) return false;
  const knowsPadding = model.model_type === undefined || typeof model.pad_token_id === 'number';
  const readsAll = model.summary_type === 'last' || model.summary_type === 'mean';
  return !pools || (knowsPadding && !padsLeft && !readsAll);
}
