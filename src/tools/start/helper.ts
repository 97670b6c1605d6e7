// The program behind the shim's two questions: `is-python`, and `collect [--gpu N]`.

import { text } from 'node:stream/consumers';
import { collect } from './collector.js';
import { workerFor } from './route.js';

const [question, , gpuCount] = process.argv.slice(2);

if (question === 'collect') {
  const pids = (await text(process.stdin)).match(/\d+/g)?.map(Number) ?? [];
  process.stdout.write(await collect(pids, Number(gpuCount)));
} else {
  try {
    process.exitCode = workerFor('.') === 'python' ? 0 : 1;
  } catch {
    // The Node worker will meet the same fault, and name it in the model's log.
    process.exitCode = 1;
  }
}
