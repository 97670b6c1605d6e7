// Making the Python environment, with a stand-in for the installer.

import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../../support/files.js';
import { eventually, EXPORT, installer, launch, standIns } from '../../support/stand-ins.js';

/** It waits to be let go, and fails if what it began has been removed. */
const CREATE = `touch "$home/$$"; echo yes > "$BIN/began"
until [ -e "$BIN/go" ] || [ ! -d "$BIN" ]; do sleep 0.05; done
[ -e "$home/$$" ] && ! rm "$BIN/fail" 2>/dev/null`;
const EXPORTER = `read call; echo '{"error": "the stand-in was reached"}' >&3; read call`;
const REACHED = 'The export failed: the stand-in was reached';

/** Two first exports, of which one is installing. */
async function race() {
  const { bin, env, read } = standIns(installer(CREATE, EXPORTER));
  const [cwd, cache] = [folderWith({ 'weights.pt': '' }), folderWith()];
  const start = (out) =>
    launch([...EXPORT, '--out', out], { cwd, env: { ...env, TORCHSERVE_NODE_CACHE: cache } });
  const first = start('a');
  await eventually(() => read('began')).toBe('yes\n');
  const second = start('b');
  await eventually(second.log).toMatch(/Waiting for another command|Installing/);
  const installs = () => read('installs').split('\n').length - 1;
  return { first, second, cache, installs, tell: (name) => writeFileSync(join(bin, name), '') };
}

test('of two first exports, one installs, and both use what it made', async () => {
  const { first, second, cache, installs, tell } = await race();
  tell('go');
  await Promise.all([first.exit, second.exit]);
  await eventually(first.log).toContain(REACHED);
  await eventually(second.log).toContain(REACHED);
  expect(installs()).toBe(1);
  expect(readdirSync(cache)).toEqual([expect.stringMatching(/^export-\w+$/)]);
});

test.each(['fails', 'is killed'])('the one that waits installs if the other %s', async (fate) => {
  const { first, second, cache, installs, tell } = await race();
  expect(second.log()).toContain('Waiting for another command');
  if (fate === 'fails') tell('fail');
  else await first.kill('SIGKILL');
  tell('go');
  await second.exit;
  await eventually(second.log).toContain(REACHED);
  expect(installs()).toBe(2);
  expect(readdirSync(cache)).toEqual([expect.stringMatching(/^export-\w+$/)]);
});
