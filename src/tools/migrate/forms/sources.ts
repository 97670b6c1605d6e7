// The places in a request from which a handler may take its input.

import { asJson } from '../../../sdk/handler/body.js';
import { stringsIn } from '../watching/json-paths.js';
import { bodyOf, fieldsOf, type Path } from '../watching/observation.js';
import type { Study } from '../watching/observe.js';
import { literalOf } from './code.js';

export interface Source {
  code: string;
  /** For a message to the client. */
  field?: string;
}

export const WHOLE_BODY: Source = { code: 'body' };
export const TIDYINGS = [
  '',
  '.trim()',
  '.toLowerCase()',
  '.trim().toLowerCase()',
  ".trim().replace(/\\s+/g, ' ')",
  ".trim().replace(/\\s+/g, ' ').toLowerCase()",
];

export const fieldCode = (path: Path): string => `fieldOf(body, ${path.map(literalOf).join(', ')})`;

export function textCode({ code, field }: Source): string {
  return field === undefined ? `asText(${code})` : `asText(${code}, ${literalOf(field)})`;
}

/** The simplest come first. */
export function sourcesOf({ observations, example }: Study): Source[] {
  const json = asJson(bodyOf(example));
  const asked = fieldsOf(observations);
  const held =
    typeof json === 'object' ? stringsIn(json).map(([path]) => ({ path, usual: null })) : [];
  const fields = [...asked, ...held];
  const texts = asked.filter(({ usual }) => usual === null || typeof usual === 'string');
  const chains = [
    ...fields.map((field) => [field]),
    ...texts.flatMap((_, first) =>
      texts.slice(first + 1).map((__, more) => texts.slice(first, first + more + 2)),
    ),
  ];
  const sources = chains.flatMap((chain) => {
    const field = chain[0]?.path.join('.');
    const usual = chain.findLast((link) => typeof link.usual === 'string')?.usual ?? '';
    return (chain.length > 1 ? [' ?? ', ' || '] : [' ?? ']).flatMap((or) => {
      const found = chain.map(({ path }) => fieldCode(path)).join(or);
      const inObject = [found, found + or + literalOf(usual)];
      const isBare = "typeof body === 'string' || body instanceof Uint8Array";
      return [
        ...inObject,
        `${found}${or}body`,
        ...inObject.map((code) => `${isBare} ? body : (${code})`),
        ...inObject.map((code) => `asJson(body) instanceof Object ? (${code}) : body`),
      ].map((code) => ({ code, field }));
    });
  });
  return [WHOLE_BODY, ...new Map(sources.map((source) => [source.code, source])).values()];
}
