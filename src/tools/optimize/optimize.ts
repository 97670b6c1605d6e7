import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { makeFolder } from '../../formats/files/make-folder.js';
import { decodeText } from '../../formats/values/text.js';
import { readSamples } from '../compare/samples.js';
import { needsPython } from '../compare/sides/open-side.js';
import { ONE_WORKER_NOTE } from '../export/carry-over.js';
import { withValues } from '../export/config-text.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { locateModel } from '../models/locate.js';
import { prepareLocated, type PreparedModel } from '../models/prepare.js';
import { readVerification, VERIFICATION_FILE, writeVerification } from '../models/verification.js';
import { STANDARDS } from './agreement.js';
import { Bench, close, type Layout } from './bench.js';
import { tuneLayout } from './layout.js';
import { variantReport, type Report } from './report.js';
import { ENOUGH_SAMPLES, sampleSets } from './samples.js';
import { bestOf, tryRecipes, type Variant } from './search.js';
import { layOut, subjectOf, type Subject } from './subject.js';
import { ORIGINAL, Trial } from './trial.js';

export const USUAL_TOLERANCE = 0.01;
/** The frontend's own is 100 ms, which every request would wait at a quiet time. */
const BATCH_DELAY_MS = 5;

export interface OptimizeOptions {
  out: string;
  samples?: string[];
  contentType?: string;
  minAgreement?: number;
  tolerance?: number;
  /** Starts a worker. */
  command: readonly string[];
}

/** Writes the fastest variant that agrees, as a model directory that appears only once it is whole. */
export async function optimize(argument: string, options: OptimizeOptions): Promise<Report> {
  const target = resolve(options.out);
  if (existsSync(target) && (!statSync(target).isDirectory() || readdirSync(target).length > 0))
    throw new Error(`${options.out} is not an empty folder. Choose another --out.`);
  const given = readSamples(options.samples ?? [], options.contentType);
  const source = await locateModel(argument);
  if (needsPython(source))
    throw new Error(
      `${argument} has a Python handler. Turn it into an ONNX model with export first.`,
    );
  const subject = subjectOf(prepareLocated(source));
  if (subject.graphs.length === 0) throw new Error(`${argument} has no .onnx file to optimize`);
  const sets = await sampleSets(subject, given);
  if (sets.calibrating.length === 0) throw tooFewSamples(subject, sets.judging.length);

  makeFolder(dirname(target));
  const work = scratchFolder(dirname(target), '.optimizing-');
  const { minAgreement = STANDARDS[subject.measure].least, tolerance = USUAL_TOLERANCE } = options;
  const trial = new Trial(new Bench(subject, options.command, work), tolerance);
  const original = await trial.bench.open(ORIGINAL, undefined, trial.layout);
  const { variants, rate } = await (async () => {
    await trial.learn(original, sets.judging);
    await trial.calibrate(sets.calibrating);
    return tryRecipes(trial, original, minAgreement);
  })().finally(() => close(original));
  const best = bestOf(variants);
  const { layout, tried } = await tuneLayout(
    trial,
    best.rewritten,
    best.measured?.memory ?? 0,
    minAgreement,
  );

  const written = layOut(
    subject,
    best.rewritten,
    configWith(subject, layout),
    join(work, 'model'),
    'copy',
  );
  if (best.recipe) await recordChange(subject.model, written, best);
  renameSync(written.dir, target);
  return {
    out: target,
    chosen: best.name,
    changed: best.recipe !== undefined,
    measure: subject.measure,
    minAgreement,
    samples: {
      calibrating: sets.calibrating.length,
      judging: trial.samples.length,
      source: sets.source,
    },
    unit: subject.measure === 'next tokens' ? 'tokens' : 'requests',
    variants: variants.map((variant) => variantReport(variant, rate)),
    layout,
    layouts: tried,
    notes: trial.notes,
  };
}

function tooFewSamples({ task, model }: Subject, count: number): Error {
  const things = task?.reads.kind === 'images' ? 'pictures' : 'requests';
  return new Error(
    `No samples are built in for ${model.handler}, so optimize needs at least ${ENOUGH_SAMPLES} different ${things} ` +
      `like those that the model serves, and has ${count}. Give them with --samples. ` +
      'A quarter calibrate the recipes, and the rest judge them, so a few hundred show more.',
  );
}

/** The model's own text, so that its comments stay. */
function configWith({ model, config }: Subject, { workers, threads, batchSize }: Layout): string {
  const { configFile } = model.manifest.model;
  const text = configFile ? (decodeText(readFileSync(join(model.dir, configFile))) ?? '') : '';
  const top = {
    minWorkers: workers,
    maxWorkers: Math.max(workers, config.maxWorkers ?? 0),
    batchSize,
    ...(batchSize > 1 && config.maxBatchDelay === undefined && { maxBatchDelay: BATCH_DELAY_MS }),
  };
  return withValues(
    withValues(workers > 1 ? text.replace(ONE_WORKER_NOTE, '') : text, top),
    { threads },
    'node',
  );
}

/** What `export` proved is still true of the weights that these were made from, if it was until now. */
async function recordChange(
  source: PreparedModel,
  written: PreparedModel,
  best: Variant,
): Promise<void> {
  const record = await readVerification(source);
  rmSync(join(written.dir, VERIFICATION_FILE), { force: true });
  if (!record || record.changed.length > 0 || record.findings.quantized) return;
  const quantized = { type: best.name, compared: best.measured?.agreement.text ?? '' };
  const { verdict, reference, compared, notes } = record.findings;
  await writeVerification(written, { verdict, reference, compared, notes, quantized });
}
