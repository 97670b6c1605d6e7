// From a converted model to one that may be written: guarded, proved, quantized if asked, and recorded.

import type { Sample } from '../compare/samples.js';
import type { PreparedModel } from '../models/prepare.js';
import { writeVerification, type Findings } from '../models/verification.js';
import { acceptSettings } from './accept-settings.js';
import { prove, type Outcome, type Trial } from './proof/prove.js';
import { findingsOf, objectionTo } from './proof/summary.js';

export interface Scrutiny {
  verify?: boolean;
  quantize?: 'int8' | 'int4';
  quantizer?: Quantize;
}

/**
 * Replaces a model's graphs, and says how its answers then compare. Undefined if nothing was changed.
 * @throws if the model would be broken
 */
export type Quantize = (job: {
  model: PreparedModel;
  type: 'int8' | 'int4';
  command: readonly string[];
  /** The user's. Undefined if no worker is to be asked. */
  samples: readonly Sample[] | undefined;
  /** The proof's, for a task that has no others. */
  spare: readonly Sample[];
}) => Promise<Findings['quantized']>;

const UNVERIFIED: Findings = {
  verdict: 'unverified',
  reference: null,
  compared: {},
  notes: ['It was exported with --no-verify, so nothing shows that its answers are right.'],
};

/** @throws if the model does not pass */
export async function verifyModel(
  trial: Trial,
  { verify = true, quantize: type, quantizer }: Scrutiny,
): Promise<Findings> {
  const { model, task, against, python, command } = trial;
  if (type === 'int4' && !task.checkpoint?.cached)
    throw new Error(
      `--quantize int4 is for generators, and this model is for ${task.handler}. Use int8.`,
    );
  if (type && !task.measure)
    throw new Error(`--quantize does not take a model for ${task.handler}`);
  const depth = !verify ? 'nothing' : against === 'pipeline' ? 'inputs too' : 'no inputs';
  const accepted = await acceptSettings(model, task, depth);
  const outcome = verify ? await proveOrRefuse(trial) : undefined;
  const proved = outcome ? findingsOf(outcome) : UNVERIFIED;
  const findings = { ...proved, notes: [...proved.notes, ...accepted] };

  python.close();
  const samples = outcome && (trial.samples ?? []);
  const spare = [...(outcome?.expected.keys() ?? [])];
  if (type) findings.quantized = await quantizer?.({ model, type, command, samples, spare });
  await writeVerification(model, findings);
  return findings;
}

async function proveOrRefuse(trial: Trial): Promise<Outcome> {
  console.error('Checking the exported model through a worker');
  const outcome = await prove(trial).catch((cause: Error) => {
    throw refusal(`The export could not be checked: ${cause.message}`, cause);
  });
  const objection = objectionTo(outcome);
  if (objection) throw refusal(objection);
  return outcome;
}

const refusal = (reason: string, cause?: Error): Error =>
  new Error(`${reason}\nNo model was written. --no-verify writes it anyway.`, { cause });
