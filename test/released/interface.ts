// What a built checkout offers to programs, one fact a line. To record a release:
//   npx tsx test/released/interface.ts CHECKOUT > test/fixtures/released/interface-COMMIT.txt

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { typeFacts } from './type-facts.js';

const linesOf = (cwd, args) =>
  execFileSync(process.execPath, args, { cwd, encoding: 'utf8' }).trim().split('\n');

/** What Node itself finds under each of the package's subpaths. */
function valueFacts(root, { name, exports }) {
  const entries = Object.keys(exports).map((subpath) => name + subpath.slice(1));
  const script = `for (const entry of ${JSON.stringify(entries)})
    for (const key of Object.keys(await import(entry))) console.log(entry, 'gives', key);`;
  return linesOf(root, ['--input-type=module', '--eval', script]);
}

export function interfaceOf(root) {
  const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const preload = new URL('command-facts.js', import.meta.url).href;
  return [
    ...valueFacts(root, manifest),
    ...typeFacts(root),
    ...linesOf(root, ['--import', preload, join(root, manifest.bin['torchserve-node'])]),
  ];
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  console.log(interfaceOf(resolve(process.argv[2])).join('\n'));
