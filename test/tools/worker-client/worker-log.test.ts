import { expect, test, vi } from 'vitest';
import { printWorkerLine } from '../../../src/tools/worker-client/worker-log.js';

const stack = 'Error: too far\n    at handle (handler.ts:3:9)';

test.each([
  [{ level: 'info', msg: 'Got a text' }, '[words] Got a text'],
  [{ level: 'warn', words: 3, msg: 'Got a text' }, '[words] warn: Got a text {"words":3}'],
  [{ level: 'error', err: { stack }, msg: 'No luck' }, `[words] error: No luck\n${stack}`],
  [{ level: 'info', err: null, msg: 'Fine' }, '[words] Fine {"err":null}'],
])('the record %j is shown with the fields that the handler gave', (record, shown) => {
  const print = vi.spyOn(console, 'error').mockImplementation(() => undefined);
  printWorkerLine('words', JSON.stringify({ model: 'words', requestIds: ['a'], ...record }));
  expect(print).toHaveBeenLastCalledWith(shown);
  print.mockRestore();
});
