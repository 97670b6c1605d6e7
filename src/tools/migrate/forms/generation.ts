// The ways from a request to a prompt and the settings of its generation.

import { isDeepStrictEqual } from 'node:util';
import { toFloat32, unstack, type Tensor } from '../../../formats/tensor/tensor.js';
import {
  changesNothing,
  RULES,
  UNIMPLEMENTED,
} from '../../../inference/generation/setting-rules.js';
import { isRecord } from '../../../formats/values/record.js';
import { fieldOf } from '../../../sdk/handler/body.js';
import type { Tokenizer } from '../../../inference/text/tokenizer.js';
import {
  bodyOf,
  fieldsOf,
  isBinding,
  spreadsOf,
  type Call,
  type Observation,
} from '../watching/observation.js';
import type { Study } from '../watching/observe.js';
import { bestFit, type Match } from './best-fit.js';
import { literalOf, valueOf } from './code.js';
import { fieldCode } from './sources.js';
import { textFormsOf } from './text-input.js';

type Settings = Record<string, unknown>;

/** The built-in has a pipeline's defaults for these, and `generate` has others. */
const ALWAYS = ['do_sample', 'num_beams'];
const OF_SAMPLING = ['temperature', 'top_k', 'top_p'];

export const sequencesOf = ({ calls }: Observation): number[][] =>
  unstack(calls.at(-1)?.outputs.sequences as Tensor).map((row) => Array.from(toFloat32(row)));

export const settingsOf = ({ calls }: Observation): Settings => (calls[0] as Call).settings;

/**
 * Gives the request to the built-in generator that does what Python did.
 *
 * @param own The model's generation config.
 */
export function requestMaker(
  study: Study,
  own: Settings,
): (seen: Observation) => { inputs: string; parameters: Settings } {
  const all = study.observations.filter(isBinding).map(settingsOf);
  const passed = spreadsOf(study.observations).flatMap((path) =>
    study.observations.map((seen) => fieldOf(bodyOf(seen), ...path)),
  );
  const isTotal =
    all.every((one) => one.max_new_tokens === null && one.max_length === all[0]?.max_length) ||
    (all.every((one) => one.max_new_tokens === null) && new Set(all.map(newTokensOf)).size > 1);
  const isSet = (name: string): boolean =>
    ALWAYS.includes(name) ||
    passed.some((fields) => isRecord(fields) && name in fields) ||
    (OF_SAMPLING.includes(name) && all.some((one) => one.do_sample)) ||
    all.some((one) => (one[name] ?? null) !== null && !isDeepStrictEqual(one[name], own[name]));
  const isLimit = (name: string): boolean =>
    /^max_(length|new_tokens)$/.test(name) ||
    (name === 'min_length' && all.some((one) => one.min_new_tokens !== null));
  const names = Object.keys(RULES).filter((name) => !isLimit(name) && isSet(name));
  return (seen) => {
    const settings = settingsOf(seen);
    const truncate = seen.tokenized[0]?.maxLength;
    const parameters = {
      ...(isTotal
        ? { max_length: settings.max_length }
        : { max_new_tokens: newTokensOf(settings) }),
      ...Object.fromEntries(
        names.map((name) => [name, settings[name] ?? (name === 'top_k' ? 0 : null)]),
      ),
      ...(truncate && { truncate }),
      return_tensors: true,
    };
    return { inputs: seen.tokenized[0]?.texts[0] ?? '', parameters };
  };
}

const newTokensOf = (settings: Settings): number =>
  Number(settings.max_new_tokens ?? Number(settings.max_length) - Number(settings.start_length));

export async function matchGeneration(
  study: Study,
  requestOf: ReturnType<typeof requestMaker>,
  tokenizer: Tokenizer,
): Promise<Match> {
  const computed = study.observations.filter(isBinding);
  for (const seen of computed) {
    const settings = Object.entries(settingsOf(seen));
    const [odd] =
      settings.find(
        ([name, value]) =>
          name in UNIMPLEMENTED &&
          name !== 'return_dict_in_generate' &&
          value !== null &&
          !changesNothing(name, value),
      ) ?? [];
    if (odd) return { reason: `it generates with ${odd}, which is not implemented` };
    const { inputs, parameters } = requestOf(seen);
    const ids = toFloat32(seen.calls[0]?.inputs.input_ids as Tensor);
    const own = await tokenizer.limitedTo(Number(parameters.truncate ?? Infinity)).encode(inputs);
    if (own.ids.join() !== ids.join())
      return {
        reason: `for ${seen.request.name}, the ids that it gives generate are not simply those of its text`,
      };
  }

  // The request's own options may be laid over the handler's.
  const spread = spreadsOf(computed).find((path) =>
    computed.some(
      (seen) =>
        fieldOf(bodyOf(seen), ...path, 'max_new_tokens') === 5 &&
        requestOf(seen).parameters.max_new_tokens === 5,
    ),
  );
  if (spread?.length === 0)
    return { reason: 'it gives generate whatever other fields the request has' };
  const plain = computed.filter(
    (seen) => Object.keys((spread && fieldOf(bodyOf(seen), ...spread)) ?? {}).length === 0,
  );
  const lines: string[] = [];
  for (const name of Object.keys(requestOf(study.example).parameters)) {
    const code = await parameterCode(plain, (seen) => requestOf(seen).parameters[name]);
    if (code === undefined)
      return {
        reason: `the ${name} that it gives generate is neither fixed nor simply a field of the request`,
      };
    lines.push(`  ${name}: ${code},`);
  }
  if (spread) lines.push(`  ...Object(${fieldCode(spread)}),`);
  const forms = (await textFormsOf(study)).map(({ lines: reading, texts: [text] }) => ({
    code: [
      ...reading,
      'const parameters = {',
      ...lines,
      '};',
      `return { inputs: ${text}, parameters };`,
    ].join('\n'),
  }));
  return bestFit(forms, study.observations, {}, requestOf);
}

async function parameterCode(
  computed: Observation[],
  wantOf: (seen: Observation) => unknown,
): Promise<string | undefined> {
  const wants = computed.map(wantOf);
  const usuals = [...new Set(wants.map(literalOf))];
  if (usuals.length === 1) return usuals[0];
  const [least, most] = [Math.min(...wants.map(Number)), Math.max(...wants.map(Number))];
  const codes = fieldsOf(computed).flatMap(({ path }) =>
    usuals.flatMap((usual) => {
      const field = `${fieldCode(path)} ?? ${usual}`;
      const capped = `Math.min(Number(${field}), ${most})`;
      return [field, `Number(${field})`, capped, `Math.max(${capped}, ${least})`];
    }),
  );
  for (const code of codes) {
    const values = await Promise.all(computed.map((seen) => valueOf(code, { body: bodyOf(seen) })));
    if (isDeepStrictEqual(values, wants)) return code;
  }
  return undefined;
}
