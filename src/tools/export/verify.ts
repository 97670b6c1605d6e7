// From a converted model to one that may be written: guarded, proved, quantized if asked, and recorded.

import { workerSide } from '../compare/sides/worker-side.js';
import { writeVerification, type Findings } from '../models/verification.js';
import { acceptSettings } from './accept-settings.js';
import { checkAnswers } from './proof/check-answers.js';
import { Evidence } from './proof/evidence.js';
import { prove, type Outcome, type Trial } from './proof/prove.js';
import { findingsOf, objectionTo, quantizedFindingsOf } from './proof/summary.js';

/** What counts as the same answer from a quantized model. */
const QUANTIZED = { tolerance: 0.05, minCosine: 0.98 };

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
  const outcome = verify ? await proveOrRefuse(trial) : undefined;
  const proved = outcome ? findingsOf(outcome) : UNVERIFIED;
  const findings = { ...proved, notes: [...proved.notes, ...accepted] };

  if (quantize) await python.call('quantize');
  python.close();
  if (quantize && outcome)
    findings.quantized = { type: quantize, compared: await compareQuantized(trial, outcome) };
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

/** Its differences are told, and not judged. It is sent the same requests as the float32 model. */
async function compareQuantized({ model, command }: Trial, outcome: Outcome): Promise<string> {
  const worker = await workerSide(model, { command, onLine: () => undefined });
  try {
    const answers = await checkAnswers(outcome.expected, worker, QUANTIZED, new Evidence());
    return quantizedFindingsOf(outcome, answers);
  } finally {
    await worker.close();
  }
}

const refusal = (reason: string, cause?: Error): Error =>
  new Error(`${reason}\nNo model was written. --no-verify writes it anyway.`, { cause });
