// Finds a `postprocess`: the way from a model's outputs to the recorded answers.

import { decodeAnswer } from '../../compare/answers/decode.js';
import { excerptOf } from '../../measure/endpoint.js';
import type { Value } from '../../compare/answers/value.js';
import {
  bodyOf,
  fieldsOf,
  isAnswered,
  isBinding,
  type Observation,
} from '../watching/observation.js';
import type { Study } from '../watching/observe.js';
import type { Match } from './best-fit.js';
import { declarationsFor, literalOf, REFUSED, runStatements, valueOf, type Scope } from './code.js';
import { isSame, Solver, type Example } from './solve.js';
import { fieldCode, sourcesOf, textCode, TIDYINGS } from './sources.js';
import type { View } from './views.js';

/** As much as rounding to two digits can move a number. */
const LAST_CHECK_SLACK = 0.0101;
const MOST_MARKS = 4;

export type AnswerMatch = Match<{ tables: Map<string, Value[]>; expression: string }>;

/** The expressions for what an answer may repeat of its request. */
export async function echoesOf(study: Study): Promise<string[]> {
  const body = bodyOf(study.example);
  const texts = study.readsPictures
    ? []
    : sourcesOf(study).slice(1).concat({ code: 'body' }).map(textCode);
  const fields = fieldsOf(study.observations).map(
    ({ path, usual }) => `${fieldCode(path)} ?? ${literalOf(usual)}`,
  );
  const codes = [
    ...TIDYINGS.slice(0, 4).flatMap((tidying) => texts.map((text) => text + tidying)),
    ...fields,
  ];
  const values = await Promise.all(codes.map((code) => valueOf(code, { body })));
  return codes.filter((_, at) => values[at] !== REFUSED);
}

/** The expressions for how many of the best classes a request may ask for. */
export function countsOf({ observations }: Study): string[] {
  return fieldsOf(observations).flatMap(({ path, usual }) => {
    const field = `Number(${fieldCode(path)}${typeof usual === 'number' ? ` ?? ${usual}` : ''})`;
    return usual === null || typeof usual === 'number' ? field : [];
  });
}

/** The handler's own words at which it seems to cut a generated text. */
export function marksOf({ observations }: Study): string[] {
  return observations
    .flatMap(({ request: { mark }, body }) =>
      mark !== undefined && !/first.*second.*third/s.test(body.toString()) ? mark : [],
    )
    .slice(0, MOST_MARKS);
}

/** @param scopeOf What the stage is given for a request. */
export async function matchAnswers(
  observations: readonly Observation[],
  views: readonly View[],
  scopeOf: (seen: Observation) => Scope,
): Promise<AnswerMatch> {
  const computed = observations.filter(isBinding);
  const refused = observations.find(
    (seen) =>
      seen.kind === 'staged' && seen.calls.length > 0 && !isAnswered(seen) && seen.status < 500,
  );
  if (refused)
    return {
      reason: `for ${refused.request.name}, it refuses with ${refused.status}: ${refused.error}`,
    };
  const headsOf = ({ status, headers }: Observation): string => JSON.stringify([status, headers]);
  const [first] = computed as [Observation];
  const other = computed.find((seen) => headsOf(seen) !== headsOf(first));
  if (other)
    return {
      reason: `for ${other.request.name}, it sets another status or header than for ${first.request.name}`,
    };
  const head = [
    ...(first.status === 200 ? [] : [`context.setResponseStatus(${first.status}, '', idx);`]),
    ...Object.entries(first.headers).map(
      (header) => `context.setResponseHeader(idx, ${header.map(literalOf).join(', ')});`,
    ),
  ];

  const find = async (own: readonly Observation[]): Promise<AnswerMatch | undefined> => {
    // A handler may write its JSON itself.
    for (const keepsText of first.isText ? [true, false] : [false]) {
      const examples = own.map((seen) => ({
        seen,
        scope: scopeOf(seen),
        want: keepsText ? seen.body.toString() : decodeAnswer(seen).value,
      }));
      for (const view of views) {
        const found = await solveView(view, examples);
        if (found) return { ...found, code: [...head, found.code].join('\n') };
      }
    }
    return undefined;
  };
  const found = await find(computed);
  if (found) return found;

  // The first observation that no form explains beside those before it says most.
  let [explained, unexplained] = [0, computed.length];
  while (unexplained - explained > 1) {
    const middle = Math.floor((explained + unexplained) / 2);
    if (await find(computed.slice(0, middle))) explained = middle;
    else unexplained = middle;
  }
  const { request, body } = computed[explained] as Observation;
  const shown = excerptOf(body.toString().replace(/\s+/g, ' '));
  return { reason: `no usual form gives all of its answers, such as ${shown} for ${request.name}` };
}

async function solveView(
  view: View,
  given: (Example & { seen: Observation })[],
): Promise<Extract<AnswerMatch, { code: string }> | undefined> {
  const examples: Example[] = [];
  const kept: typeof given = [];
  for (const example of given) {
    const scope = await widened(example.scope, view.names, view.guard);
    if (!scope && example.seen.kind === 'sample') return undefined;
    if (!scope) continue;
    kept.push(example);
    if (!view.each) {
      examples.push({ scope, want: example.want });
      continue;
    }
    const [items, { want }] = [scope[view.each.of] as unknown[], example];
    if (!Array.isArray(want) || want.length !== items.length) return undefined;
    for (const [at, item] of items.entries()) {
      const inner = await widened({ ...scope, [view.each.name]: item }, view.each.names);
      if (!inner) return undefined;
      examples.push({ scope: inner, want: want[at] as Value });
    }
  }
  const solver = new Solver();
  const expression = await solver.solve(examples, view.grammar);
  if (expression === undefined) return undefined;

  const code = statementsOf(view, expression);
  const tables = new Map([...solver.tables].filter(([name]) => code.includes(`${name}[`)));
  for (const { scope, want, seen } of kept) {
    const value = await runStatements(code.replaceAll('] as const', ']'), {
      ...scope,
      ...Object.fromEntries(tables),
    });
    if (value === REFUSED ? seen.kind === 'sample' : !isSame(value, want, LAST_CHECK_SLACK))
      return undefined;
  }
  return { code, tables, expression };
}

function statementsOf({ names, guard, each }: View, expression: string): string {
  const inner = each && [...declarationsFor(expression, each.names), `return ${expression};`];
  const last = inner
    ? [
        `return Promise.all(${each.of}.map(async (${each.name}) => {`,
        ...inner.map((line) => `  ${line}`),
        '}));',
      ]
    : [`return ${expression};`];
  return withGuard(declarationsFor([guard, ...last].join('\n'), names), guard)
    .concat(last)
    .join('\n');
}

function withGuard(lines: string[], guard: string | undefined): string[] {
  const at = lines.findIndex((line) => line.startsWith('const masks'));
  return guard ? lines.toSpliced(at + 1, 0, guard) : lines;
}

async function widened(
  scope: Scope,
  names: View['names'],
  guard?: string,
): Promise<Scope | undefined> {
  const lines = withGuard(
    names.map(([name, value]) => `const ${name} = ${value};`),
    guard,
  );
  const more = await runStatements(
    `${lines.join('\n')}\nreturn { ${names.map(([name]) => name).join(', ')} };`,
    scope,
  );
  return more === REFUSED ? undefined : { ...scope, ...(more as Scope) };
}
