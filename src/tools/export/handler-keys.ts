// A config's `handler:` keys were written for a Python handler. Only the built-in knows which of
// them it reads, and what it takes for each, so a worker is asked to load the model.

import { readFileSync, writeFileSync } from 'node:fs';
import { readYamlMapping } from '../../formats/values/yaml.js';
import { LOG_LEVEL_VARIABLE } from '../../formats/model-dir/settings.js';
import { load, loadMessage } from '../worker-client/batch.js';
import { WorkerProcess } from '../worker-client/worker-process.js';
import { withoutKey } from './config-text.js';

const LOAD_SECONDS = 3600;

interface Model {
  name: string;
  dir: string;
  handler: string;
}

/** Warns of keys that have no effect, and turns those that would fail the load into comments. */
export async function settleHandlerKeys(
  model: Model,
  configPath: string,
  command: readonly string[],
): Promise<void> {
  for (;;) {
    const keys = Object.keys(readYamlMapping(configPath).handler ?? {});
    if (keys.length === 0) return;
    const { failure, log } = await tryLoad(model, command);
    if (failure === undefined) {
      const idle = keys.filter((key) => log.includes(`handler.${key} is not supported`));
      if (idle.length > 0)
        console.error(
          `warning: ${model.handler} does not read ${idle.map((key) => `handler.${key}`).join(', ')}, which the model config keeps`,
        );
      return;
    }
    const blamed = keys.find((key) => failure.split(/[^\w.-]|\.(?!\w)/).includes(`handler.${key}`));
    // Any other failure is for the verification to report.
    if (blamed === undefined) return;
    console.error(
      `warning: handler.${blamed} is kept as a comment, since ${model.handler} would not load with it: ${failure.slice(failure.indexOf('handler.')).split('\n')[0]}`,
    );
    writeFileSync(configPath, withoutKey(readFileSync(configPath, 'utf8'), blamed, 'handler'));
  }
}

async function tryLoad(
  model: Model,
  command: readonly string[],
): Promise<{ failure?: string; log: string }> {
  let log = '';
  const worker = await WorkerProcess.start({
    command,
    cwd: model.dir,
    env: { [LOG_LEVEL_VARIABLE]: 'warn' },
    onLine: (line) => (log += `${line}\n`),
  });
  const failure = await load(worker.socket, loadMessage(model, 1), LOAD_SECONDS).then(
    () => undefined,
    (error: unknown) => (error as Error).message,
  );
  // It exits when its socket closes, and by then its log is whole.
  worker.socket.close();
  await worker.exited;
  return { failure, log };
}
