// From a converted model to one that may be written: guarded, proved, quantized if asked, and recorded.

import { writeVerification, type Findings } from '../models/verification.js';
import { acceptSettings } from './accept-settings.js';
import { prove, type Trial } from './proof/prove.js';
import { findingsOf, objectionTo, quantizedFindingsOf } from './proof/summary.js';

const UNVERIFIED: Findings = {
  verdict: 'unverified',
  reference: null,
  compared: {},
  notes: ['It was exported with --no-verify, so nothing shows that its answers are right.'],
};

/** @throws if the model does not pass */
export async function verifyModel(
  trial: Trial,
  { verify = true, quantize }: { verify?: boolean; quantize?: string },
): Promise<Findings> {
  const { model, task, against, python } = trial;
  const scrutiny = !verify ? 'nothing' : against === 'pipeline' ? 'inputs too' : 'no inputs';
  const accepted = await acceptSettings(model, task, scrutiny);
  const proved = verify ? await proveOrRefuse(trial) : UNVERIFIED;
  const findings = { ...proved, notes: [...proved.notes, ...accepted] };

  if (quantize) await python.call('quantize');
  if (quantize && verify) {
    console.error(`Comparing the ${quantize} model`);
    const outcome = await prove({ ...trial, isQuantized: true });
    findings.quantized = { type: quantize, compared: quantizedFindingsOf(outcome) };
  }
  await writeVerification(model, findings);
  return findings;
}

async function proveOrRefuse(trial: Trial): Promise<Findings> {
  console.error('Checking the exported model through a worker');
  const outcome = await prove(trial).catch((cause: Error) => {
    throw refusal(`The export could not be checked: ${cause.message}`, cause);
  });
  const objection = objectionTo(outcome);
  if (objection) throw refusal(objection);
  return findingsOf(outcome);
}

const refusal = (reason: string, cause?: Error): Error =>
  new Error(`${reason}\nNo model was written. --no-verify writes it anyway.`, { cause });
