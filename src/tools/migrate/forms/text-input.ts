// The ways from a request to a text, and from there to an encoder's inputs.

import { asJson, fieldOf } from '../../../sdk/handler/body.js';
import { stringsIn } from '../watching/json-paths.js';
import {
  bodyOf,
  fieldsOf,
  isBinding,
  type Observation,
  type Path,
} from '../watching/observation.js';
import type { Study } from '../watching/observe.js';
import type { Form } from './best-fit.js';
import { literalOf, templateOf, valueOf } from './code.js';
import { fieldCode, sourcesOf, textCode, TIDYINGS, type Source } from './sources.js';

export interface TextForm {
  lines: string[];
  /** What the tokenizer is given: a text, or a pair. */
  texts: string[];
}

export async function textFormsOf(study: Study): Promise<TextForm[]> {
  const [given = []] = study.example.tokenized.map(({ texts }) => texts);
  const body = bodyOf(study.example);
  const forms: TextForm[] = [];
  for (const tidying of TIDYINGS) {
    for (const source of sourcesOf(study)) {
      const own = await valueOf(textCode(source) + tidying, { body });
      if (typeof own !== 'string') continue;
      const lines = readingOf(source, tidying, study.observations);
      const [before, ...after] = given[0]?.split(own) ?? [];
      const isWithin = before !== undefined && own !== '' && after.length > 0;
      const text = isWithin ? templateOf([before, after.join(own)], ['text']) : 'text';
      forms.push({ lines, texts: [text] });
    }
    if (given.length > 0)
      forms.push(...withSeveralFields(given, asJson(body), fieldsOf(study.observations), tidying));
  }
  return forms;
}

/** A handler's own refusals of a missing or empty text keep their status and words. */
function readingOf(
  source: Source,
  tidying: string,
  observations: readonly Observation[],
): string[] {
  const guard = (probe: string, test: string): string[] => {
    const seen = observations.find(({ request }) => request.name.includes(probe));
    if (!seen || seen.status < 400 || seen.status >= 500) return [];
    const refusal = `new PredictionException(${literalOf(seen.error ?? '')}, ${seen.status})`;
    return [`if (${test}) throw ${refusal};`];
  };
  const [place, code] = [source.field ? ` in "${source.field}"` : '', source.code];
  const absences = source.field ? [` with no "${source.field}"`, ' as an empty object'] : [];
  const missing = absences.flatMap((probe) => guard(probe, 'given === undefined')).slice(0, 1);
  const [empty] = [
    ...guard(` with a blank text${place}`, "text.trim() === ''"),
    ...guard(` with an empty text${place}`, "text === ''"),
  ];
  return [
    ...(missing.length > 0 ? [`const given = ${code};`, ...missing] : []),
    `const text = ${textCode(missing.length > 0 ? { ...source, code: 'given' } : source)}${tidying};`,
    ...(empty ? [empty] : []),
  ];
}

/** A pair, or a prompt that is put together from fields. */
function withSeveralFields(
  given: string[],
  json: unknown,
  asked: Observation['fields'],
  tidying: string,
): TextForm[] {
  const defaults = new Map(
    asked.flatMap(({ path, usual }) =>
      typeof usual === 'string' ? [[fieldCode(path), usual] as const] : [],
    ),
  );
  const absent = asked.flatMap(({ path, usual }): [Path, string][] =>
    typeof usual === 'string' && fieldOf(json, ...path) === undefined ? [[path, usual]] : [],
  );
  const fields = [...(typeof json === 'object' ? stringsIn(json) : []), ...absent].filter(
    ([, text]) => text !== '',
  );
  if (fields.length < 2 || given.length > 2) return [];
  const used = new Set<number>();
  const texts = given.map((whole) => {
    const [parts, holes] = [[''], new Array<string>()];
    for (let at = 0; at < whole.length;) {
      const [index, text] = fields
        .map(([, own], place) => [place, whole.startsWith(own, at) ? own : ''] as const)
        .reduce((a, b) => (b[1].length > a[1].length ? b : a));
      if (text) {
        used.add(index);
        holes.push(`text${index + 1}`);
        parts.push('');
      } else parts[parts.length - 1] += whole.charAt(at);
      at += text.length || 1;
    }
    return templateOf(parts, holes);
  });
  const lines = fields.flatMap(([path], at) => {
    const usual = defaults.get(fieldCode(path));
    const code = fieldCode(path) + (usual === undefined ? '' : ` ?? ${literalOf(usual)}`);
    return used.has(at)
      ? `const text${at + 1} = ${textCode({ code, field: path.join('.') })}${tidying};`
      : [];
  });
  return [{ lines, texts }];
}

export interface EncoderForm extends Form {
  maxLength?: number;
}

/** @param loadTokenizer With this length limit, or else its own. */
export async function encoderForms(
  study: Study,
  feedsOf: (seen: Observation) => Observation['calls'][number]['inputs'],
  loadTokenizer: (maxLength?: number) => Promise<object>,
): Promise<EncoderForm[]> {
  const lengths = new Set(
    study.observations.filter(isBinding).map((seen) => feedsOf(seen).input_ids?.dims[1] ?? 0),
  );
  const longest = Math.max(...lengths);
  const padding = lengths.size === 1 ? `, ${longest}` : '';
  const stated = study.example.tokenized[0]?.maxLength ?? undefined;
  const [forms, texts] = [new Array<EncoderForm>(), await textFormsOf(study)];
  // A handler may also cut the ids by itself.
  for (const maxLength of new Set([stated, longest])) {
    const tokenizer = await loadTokenizer(maxLength ?? (longest > 512 ? longest : undefined)).catch(
      () => undefined,
    );
    for (const { lines, texts: given } of tokenizer ? texts : []) {
      const code = [
        ...lines,
        `const encoding = await tokenizer.chargedTo(cost).encode(${given.join(', ')});`,
        ...(maxLength
          ? []
          : ["if (encoding.truncated) invalidInput('the text is too long for the model');"]),
        "cost.add('tokens', encoding.ids.length);",
        `return padEncodings([encoding], model, tokenizer${padding});`,
      ].join('\n');
      forms.push({
        code,
        scope: { tokenizer },
        maxLength: maxLength ?? (longest > 512 ? longest : undefined),
      });
    }
  }
  return forms;
}
