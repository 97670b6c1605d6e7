import type { InferenceRequest } from '../../../protocol/messages.js';
import { describeRequest, restRequest } from '../worker-client/batch.js';
import { sampleOf } from '../models/curl-line.js';
import type { PreparedModel } from '../models/prepare.js';
import { findingsText, readVerification } from '../models/verification.js';
import { metricsAdvice } from './metrics-advice.js';
import { fileRequest } from './predict.js';
import { withSession, type Session, type SessionOptions } from './session.js';

/** Faults that show whatever the request was. */
const FAULTS_OF_ANY_REQUEST =
  /number of batch response mismatched|Invalid model predict output|Unsupported model output|responseTimeout of/;

export interface CheckOptions extends SessionOptions {
  sample?: string;
  /** The folder that holds our metrics.yaml. */
  frontendResources: string;
}

/** Loads the model, tries a batch, and prints a report. Returns whether all went well. */
export async function checkModel(model: PreparedModel, options: CheckOptions): Promise<boolean> {
  const sample = options.sample ? { file: options.sample } : sampleOf(model.dir);
  const request = (): InferenceRequest =>
    sample && 'file' in sample
      ? fileRequest(sample.file)
      : restRequest(Buffer.from(sample?.text ?? ''), sample ? 'text/plain' : '');

  const [passed, metrics] = await withSession(model, options, async (session) => {
    console.log(
      `${model.name} loads in ${session.loadMs.toFixed(0)} ms, with the handler ${model.handler}`,
    );
    const answers = await triesBatch(session, request, sample !== undefined);
    const [description] = await session.send([describeRequest()]);
    for (const line of description && !description.failed
      ? signatureLines(description.body.toString())
      : [])
      console.log(line);
    // Reading the config has already said what is wrong with each.
    const ignored = Object.keys(session.config).filter((key) => session.config[key] === undefined);
    if (ignored.length > 0)
      console.error(`error: the frontend would ignore the config's ${ignored.join(', ')}`);
    return answers && ignored.length === 0;
  });
  await showVerification(model);
  const advice = metricsAdvice(metrics, options.frontendResources);
  if (advice) console.log(advice);
  return passed;
}

/** A record that no longer holds is worth a warning, but the model may well be right. */
async function showVerification(model: PreparedModel): Promise<void> {
  try {
    const { findings, changed = [] } = (await readVerification(model)) ?? {};
    if (!findings) return;
    if (changed.length === 0 || findings.verdict === 'unverified')
      return console.log(findingsText(findings));
    console.log('Unverified');
    console.error(
      `warning: what export verified no longer holds, since these have changed: ${changed.join(', ')}`,
    );
  } catch (error) {
    console.error(`warning: ${(error as Error).message}`);
  }
}

async function triesBatch(
  session: Session,
  request: () => InferenceRequest,
  isSample: boolean,
): Promise<boolean> {
  const faultOf = async (size: number): Promise<string | undefined> => {
    const failure = (await session.send(Array.from({ length: size }, request))).find(
      ({ failed }) => failed,
    );
    const text = failure?.body.toString().trim();
    return isSample || FAULTS_OF_ANY_REQUEST.test(text ?? '') ? text : undefined;
  };
  const size = Math.min(session.config.batchSize || 1, 2);
  const fault = await faultOf(size);
  if (fault !== undefined) {
    console.error(`error: a batch of ${size} fails: ${fault}`);
    return false;
  }
  console.log(
    isSample
      ? `A batch of ${size} is answered`
      : 'Only an empty request was tried. Add a sample.* file, or give --sample.',
  );
  // The server's own config, or the call that registers the model, can set a batch size too.
  if (size === 1 && (await faultOf(2)) !== undefined)
    console.error('warning: a batch of 2 fails, so the batch size must stay 1');
  return true;
}

interface Signature {
  file?: string;
  provider?: string;
  inputs?: { name: string; type: string; dims: unknown[] }[];
  optionalInputs?: Signature['inputs'];
  outputs?: Signature['inputs'];
}

/** A description is one file's signature, several by name, or something of the handler's own. */
function signatureLines(description: string): string[] {
  try {
    const value = JSON.parse(description) as Signature;
    return (value.file ? [value] : (Object.values(value) as Signature[])).flatMap(
      ({ file, provider, inputs = [], optionalInputs = [], outputs = [] }) => {
        const lines = (role: string, specs: typeof inputs): string[] =>
          specs.map(({ name, type, dims }) => `  ${role} ${name}: ${type}[${dims.join(', ')}]`);
        return file
          ? [
              file,
              ...lines('takes', inputs),
              ...lines('may take', optionalInputs),
              ...lines('gives', outputs),
              ...(provider ? [`  runs on ${provider}`] : []),
            ]
          : [];
      },
    );
  } catch {
    return [];
  }
}
