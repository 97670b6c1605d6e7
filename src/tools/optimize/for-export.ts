// `export --quantize`: the first recipe of that size that passes, or else the one that agrees best.

import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Quantize } from '../export/verify.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { STANDARDS } from './agreement.js';
import { Bench, close } from './bench.js';
import { USUAL_TOLERANCE } from './optimize.js';
import { blocksOf, isConvolutional, laddersFor, type Recipe } from './recipes.js';
import { ENOUGH_SAMPLES, sampleSets } from './samples.js';
import { subjectOf, variantOf, type Subject } from './subject.js';
import { ORIGINAL, Trial, type Verdict } from './trial.js';

export const quantizeExport: Quantize = async ({ model, type, command, samples, spare }) => {
  const subject = subjectOf(model);
  const work = scratchFolder(dirname(model.dir), '.quantizing-');
  const trial = new Trial(new Bench(subject, command, work), USUAL_TOLERANCE);
  const sets = samples && (await sampleSets(subject, samples));
  const judging = sets?.judging.length ? sets.judging : spare;
  await trial.calibrate(sets?.calibrating ?? []);
  const recipes =
    type === 'int4' ? [blocksOf(4)] : eightBitRecipes(trial, !!sets?.calibrating.length);
  const [first] = recipes;
  if (!first || trial.survey.products + trial.survey.convolutions === 0) {
    console.error(
      'warning: the model has no product with weights of any size, so --quantize changes nothing',
    );
    return undefined;
  }
  if (judging.length === 0) {
    replaceGraphs(subject, await trial.write(first));
    return { type, compared: `${first.name}; there was no sample to compare it on` };
  }

  const original = await trial.bench.open(ORIGINAL, undefined, trial.layout);
  await trial.learn(original, judging).finally(() => close(original));
  const { least } = STANDARDS[subject.measure];
  const { recipe, rewritten, agreement, inBatch } = await closestOf(trial, recipes, least);
  if (agreement.isBroken)
    throw new Error(
      `As ${type} the model is broken. Its agreement with the float32 model is ${agreement.text}.\nNo model was written. Export it without --quantize.`,
    );
  if (agreement.value < least)
    console.error(
      `warning: as ${type} the model's agreement is below the ${least} that optimize asks for`,
    );
  replaceGraphs(subject, rewritten);
  const batches = inBatch ? '; an answer can depend a little on the rest of its batch' : '';
  return {
    type,
    compared: `${recipe.name}; beside the float32 model, ${agreement.text}${batches}`,
  };
};

function eightBitRecipes(trial: Trial, isCalibrated: boolean): Recipe[] {
  const { survey } = trial;
  if (isConvolutional(survey) && !isCalibrated)
    console.error(
      `warning: the convolutions stay in float32. To calibrate them, give ${ENOUGH_SAMPLES} or more --samples.`,
    );
  const ladders =
    isConvolutional(survey) && !isCalibrated
      ? laddersFor({ ...survey, convolutions: 0 }, undefined)
      : trial.ladders;
  // Every weight is to be smaller, so none is spared.
  return ladders.flat().filter(({ bits, spared }) => bits === 8 && !spared);
}

type Outcome = Verdict & { recipe: Recipe; rewritten: string };

async function closestOf(trial: Trial, recipes: Recipe[], enough: number): Promise<Outcome> {
  const outcomes: Outcome[] = [];
  for (const recipe of recipes) {
    console.error(`Trying ${recipe.name}`);
    const rewritten = await trial.write(recipe);
    const team = await trial.bench.open(recipe.name, rewritten, trial.layout);
    const verdict = await trial.judge(team).finally(() => close(team));
    outcomes.push({ ...verdict, recipe, rewritten });
    if (verdict.agreement.value >= enough) break;
  }
  const rank = ({ agreement }: Outcome): number => agreement.value - Number(agreement.isBroken);
  return outcomes.reduce((best, next) => (rank(next) > rank(best) ? next : best));
}

function replaceGraphs(subject: Subject, rewritten: string): void {
  const { dir } = subject.model;
  const [before, after] = [variantOf(subject, undefined), variantOf(subject, rewritten)];
  for (const name of before.names)
    if (after.pathOf(name) !== before.pathOf(name)) rmSync(join(dir, name));
  for (const name of after.names.filter((each) => after.pathOf(each) !== before.pathOf(each))) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    renameSync(join(rewritten, name), join(dir, name));
  }
}
