// Tries the recipes beside the original, and chooses among those that pass.

import { rmSync } from 'node:fs';
import { messageOf } from '../../sdk/handler/errors.js';
import { close, ratesOf, type Team } from './bench.js';
import type { Recipe } from './recipes.js';
import { bytesOf, type Rewritten } from './subject.js';
import { ORIGINAL, type Trial, type Verdict } from './trial.js';

/** A smaller gain is within what a machine drifts by. */
const LEAST_GAIN = 1.05;
/** A variant whose answers do not depend on their batch wins if it has this much of the best speed. */
const STEADY_SHARE = 0.9;

export interface Measured extends Verdict {
  /** Its rate as a multiple of the original's. */
  gain: number;
  bytes: number;
  memory: number | undefined;
}

export interface Variant {
  name: string;
  recipe?: Recipe;
  rewritten: Rewritten;
  passes: boolean;
  measured?: Measured;
  /** Why it could not be made or measured. */
  fault?: string;
}

/** The first is the original, and `rate` is its own. */
export async function tryRecipes(
  trial: Trial,
  original: Team,
  leastAgreement: number,
): Promise<{ variants: [Variant, ...Variant[]]; rate: number }> {
  const verdict = await trial.judge(original, true);
  const [rate = 0] = await ratesOf([original], trial.samples, trial.workIn);
  const bytes = bytesOf(trial.bench.subject, undefined);
  const measured = { ...verdict, gain: 1, bytes, memory: original.sides[0]?.memory() };
  const variants: [Variant, ...Variant[]] = [
    { name: ORIGINAL, rewritten: undefined, passes: true, measured },
  ];
  for (const ladder of trial.ladders) {
    for (const recipe of ladder) {
      const variant = await tryRecipe(trial, original, recipe, leastAgreement);
      variants.push(variant);
      if (variant.passes || (variant.measured?.gain ?? 0) < LEAST_GAIN) break;
    }
  }
  return { variants, rate };
}

async function tryRecipe(
  trial: Trial,
  original: Team,
  recipe: Recipe,
  least: number,
): Promise<Variant> {
  const { bench, layout, samples } = trial;
  const variant: Variant = { name: recipe.name, recipe, rewritten: undefined, passes: false };
  console.error(`Trying ${recipe.name}`);
  try {
    const rewritten = (variant.rewritten = await trial.write(recipe));
    const team = await bench.open(recipe.name, rewritten, layout);
    try {
      const verdict = await trial.judge(team);
      const [theirs = 0, ours = 0] = await ratesOf([original, team], samples, trial.workIn);
      const [bytes, memory] = [bytesOf(bench.subject, rewritten), team.sides[0]?.memory()];
      variant.measured = { ...verdict, gain: ours / theirs, bytes, memory };
      variant.passes = verdict.agreement.failures === 0 && verdict.agreement.value >= least;
      console.error(
        `${recipe.name}: ${(ours / theirs).toFixed(2)} times the speed; ${verdict.agreement.text}`,
      );
    } finally {
      await close(team);
    }
  } catch (error) {
    variant.fault = messageOf(error).replace(/\s+/g, ' ');
    console.error(`warning: ${recipe.name} is left out, since ${variant.fault}`);
  }
  if (!variant.passes && variant.rewritten) rmSync(variant.rewritten, { recursive: true });
  return variant;
}

export function bestOf([original, ...others]: [Variant, ...Variant[]]): Variant {
  const gainOf = ({ measured }: Variant): number => measured?.gain ?? 0;
  const better = others
    .filter((variant) => variant.passes && gainOf(variant) >= LEAST_GAIN)
    .sort((a, b) => gainOf(b) - gainOf(a));
  const [fastest = original] = better;
  const steady = better.find(({ measured }) => !measured?.inBatch);
  return steady && gainOf(steady) >= STEADY_SHARE * gainOf(fastest) ? steady : fastest;
}
