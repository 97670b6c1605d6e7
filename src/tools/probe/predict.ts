import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { InferenceRequest } from '../../../protocol/messages.js';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { restRequest } from '../worker-client/batch.js';
import { prepareModel } from '../models/prepare.js';
import { withSession, type SessionOptions } from './session.js';

export interface PredictOptions extends SessionOptions {
  handler?: string;
  contentType?: string;
}

/** As `curl -T` would send it, except that a `.json` file has that type. */
export function fileRequest(
  path: string,
  contentType = path.endsWith('.json') ? 'application/json' : '',
): InferenceRequest {
  if (!isFile(path)) throw new Error(`The file ${path} does not exist`);
  return restRequest(readFileSync(path), contentType);
}

/** Sends the files as one batch, and prints each reply. Returns whether all succeeded. */
export async function predictFiles(
  argument: string,
  files: string[],
  options: PredictOptions,
): Promise<boolean> {
  const batch = files.map((file) => fileRequest(file, options.contentType));
  // Another worker may be Python's, whose handler is not ours to look for.
  const model =
    options.connect && options.handler?.includes('.py')
      ? { dir: resolve(argument), name: 'model', handler: options.handler, manifest: { model: {} } }
      : await prepareModel(argument, options.handler);

  const [outcomes, metrics] = await withSession(model, options, async (session) => {
    const start = performance.now();
    const answers = await session.send(batch);
    console.error(
      `Loaded in ${session.loadMs.toFixed(0)} ms; the batch took ${(performance.now() - start).toFixed(1)} ms`,
    );
    return answers;
  });
  for (const { name, value, unit } of metrics) console.error(`${name}: ${value} ${unit}`);
  for (const [index, { status, body, failed }] of outcomes.entries()) {
    console.error(
      `${files[index]}: ${status}${failed && status < 400 ? ', and then an error' : ''}`,
    );
    // A lone reply that is piped on stays as it is, since it may be binary.
    const endsLine = body.at(-1) !== 0x0a && (outcomes.length > 1 || process.stdout.isTTY);
    process.stdout.write(endsLine ? Buffer.concat([body, Buffer.from('\n')]) : body);
  }
  return !outcomes.some(({ failed }) => failed);
}
