// The tokens that are matched in a text before the vocabulary is tried. Four files may list them.

import { isRecord } from '../../formats/values/record.js';
import type { Files } from './model-files.js';
import type { TokenFlags } from './tokenizer-classes.js';
import { contentOf, type TokenizerSettings } from './tokenizer-settings.js';

export interface AddedToken extends TokenFlags {
  content: string;
  /** Whether tokenizer.json itself has it. */
  isOwn?: boolean;
}

const ROLES = ['bos', 'eos', 'unk', 'sep', 'pad', 'cls', 'mask'].map((role) => `${role}_token`);

/** The tokens that have a role, and the additional ones, each after the key that gives it. */
export function specialTokensOf({ values }: TokenizerSettings): [key: string, token: unknown][] {
  const { additional_special_tokens: additional, extra_special_tokens: extra } = values;
  const others = [additional, extra].flatMap((list): unknown[] =>
    typeof list === 'object' && list !== null ? Object.values(list) : [],
  );
  return [
    ...ROLES.map((role): [string, unknown] => [role, values[role]]),
    ...others.map((token): [string, unknown] => ['', token]),
  ].filter(([, token]) => contentOf(token) !== undefined);
}

/** In the order in which those that the vocabulary lacks get their ids. */
export function addedTokensOf(
  own: unknown,
  settings: TokenizerSettings,
  files: Files,
): AddedToken[] {
  const inFile = (Array.isArray(own) ? own : []) as (AddedToken & { id: number })[];
  const tokens = new Map<string, AddedToken>(
    inFile.map((token) => [token.content, { ...token, isOwn: true }]),
  );
  const specials = specialTokensOf(settings);
  const specialTexts = new Set(specials.map(([, token]) => contentOf(token)));
  const add = (token: AddedToken): void => {
    const known = tokens.get(token.content);
    const special = Boolean(token.special || known?.special) || specialTexts.has(token.content);
    // The library never changes how it looks for a token that is special already.
    const normalized = known?.special ? known.normalized : (token.normalized ?? !special);
    tokens.set(token.content, { ...token, special, normalized, isOwn: known?.isOwn });
  };

  const listed = listedTokens(inFile, settings, files, specialTexts);
  for (const token of listed) if (!isSame(token, tokens.get(token.content))) add(token);

  const seen = new Set<string>();
  for (const [key, token] of specials) {
    const content = contentOf(token) ?? '';
    if (seen.has(content)) continue;
    seen.add(content);
    const fromList = key in settings.stated && listed.findLast((one) => one.content === content);
    const flags =
      fromList || (isRecord(token) ? token : key === 'mask_token' && settings.kind?.mask);
    // A bare text leaves a token that is there already as it is.
    if (flags || !tokens.has(content)) add({ ...flags, content });
  }
  return [...tokens.values()];
}

/** By id. `added_tokens_decoder` has taken the place of added_tokens.json. */
function listedTokens(
  inFile: (AddedToken & { id: number })[],
  { stated }: TokenizerSettings,
  files: Files,
  specialTexts: Set<unknown>,
): AddedToken[] {
  const entries: [number, unknown][] = isRecord(stated.added_tokens_decoder)
    ? Object.entries(stated.added_tokens_decoder).map(([id, token]) => [Number(id), token])
    : [
        ...Object.entries(files.json('added_tokens.json')).map(
          ([content, id]): [number, unknown] => [
            Number(id),
            { content, special: specialTexts.has(content) },
          ],
        ),
        ...inFile.map((token): [number, unknown] => [token.id, token]),
      ];
  return [...new Map(entries)]
    .sort(([a], [b]) => a - b)
    .flatMap(([, token]) =>
      isRecord(token) && contentOf(token) ? [token as object] : [],
    ) as AddedToken[];
}

function isSame(token: AddedToken, other: AddedToken | undefined): boolean {
  const flags = ['single_word', 'lstrip', 'rstrip', 'normalized', 'special'] as const;
  return other !== undefined && flags.every((flag) => !token[flag] === !other[flag]);
}
