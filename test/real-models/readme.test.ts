import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { outputOf } from '../support/command.js';
import { CLI, folderWith } from '../support/files.js';
import { shellBlock } from '../support/readme.js';
import { frontendFolder, KEPT_CACHE, PYTHON_BIN } from '../support/torchserve.js';

test("the README's way from a hub model to an answer works", async () => {
  const { dir, inference, env } = await frontendFolder();
  const bin = folderWith();
  symlinkSync(CLI, join(bin, 'torchserve-node'));
  const pidFile = join(dir, '.model_server.pid');
  onTestFinished(
    () => void (existsSync(pidFile) && process.kill(Number(readFileSync(pidFile, 'utf8')))),
  );
  // The server would otherwise hold this test's pipes open.
  const script = shellBlock('torchserve-node export')
    .replace('http://127.0.0.1:8080', inference)
    .replace(/^torchserve --start.*/m, '$& >log 2>&1');
  const output = await outputOf('sh', ['-ec', script], {
    cwd: dir,
    env: { ...env, ...KEPT_CACHE, PATH: `${bin}:${process.env.PATH}:${PYTHON_BIN}` },
  });
  expect(output).toMatch(/"POSITIVE": 0\.99/);
});
