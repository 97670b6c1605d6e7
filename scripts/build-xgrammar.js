// XGrammar is CommonJS in a package that says otherwise, so it cannot be loaded where it lies. The copy
// also gets what it takes to stop a schema that would use up the worker's time or memory.

import { readFileSync, writeFileSync } from 'node:fs';

export const XGRAMMAR = 'node_modules/@mlc-ai/web-xgrammar/lib/index.js';
const CHANGES = {
  // Its classes wrap each call in a promise, and a promise cannot be stopped.
  'exports.Testings = Testings;': 'exports.binding = () => binding;',
  'getHeapMax=()=>2147483648': `getHeapMax=()=>${512 * 2 ** 20}`,
};

export function buildXGrammar(target) {
  let code = readFileSync(XGRAMMAR, 'utf8');
  for (const [old, changed] of Object.entries(CHANGES)) {
    if (!code.includes(old)) throw new Error(`This version of XGrammar has no "${old}"`);
    code = code.replace(old, changed);
  }
  writeFileSync(target, code);
}
