// This worker beside its peers: `npm run bench [-- SUITE...]`.
// docs/reference/performance.md has the method.

import { checkMeasuredAlike, publishApart, publishTogether } from './publish.js';
import type { Findings } from './race.js';
import { machine, tableWithTargets } from './report.js';
import { chosenSuites, flags } from './setup.js';
import { baseline } from './suites/baseline.js';
import { embeddings } from './suites/embeddings.js';
import { frontend } from './suites/frontend.js';
import { generation } from './suites/generation.js';
import { growth } from './suites/growth.js';
import { images } from './suites/images.js';
import { int8 } from './suites/int8.js';
import { int8Generation } from './suites/int8-generation.js';
import { llama } from './suites/llama.js';
import { overhead } from './suites/overhead.js';
import { sharing } from './suites/sharing.js';
import { socket } from './suites/socket.js';
import { speculation } from './suites/speculation.js';
import { startUp } from './suites/start-up.js';
import { t5 } from './suites/t5.js';
import { whisper } from './suites/whisper.js';

/** Each of these has a section of the docs page to itself. */
const APART = { llama, t5, whisper, speculation, int8, 'int8-generation': int8Generation, sharing };
const SUITES: Record<string, () => Promise<Findings>> = {
  'start-up': startUp,
  socket,
  frontend,
  embeddings,
  overhead,
  images,
  generation,
  growth,
  ...APART,
  baseline,
};

const unknown = chosenSuites.find((name) => !Object.hasOwn(SUITES, name));
if (unknown) throw new Error(`"${unknown}" is not one of ${Object.keys(SUITES).join(', ')}`);
const isChosen = (name: string): boolean =>
  chosenSuites.length === 0
    ? name !== 'baseline' || Boolean(flags.baseline)
    : chosenSuites.includes(name);
const together = Object.keys(SUITES).filter((name) => !(name in APART) && name !== 'baseline');
const keepsOthers = !together.every(isChosen);
if (flags.publish && together.some(isChosen)) {
  if (flags.baseline)
    throw new Error(`--publish takes a --baseline only for ${Object.keys(APART).join(', ')}`);
  if (keepsOthers) checkMeasuredAlike();
}
// Dying of a signal would leave the servers behind.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));

console.log(`${machine()}\n`);
const found = new Map<string, Findings>();
for (const [name, suite] of Object.entries(SUITES)) {
  if (!isChosen(name)) continue;
  const findings = await suite();
  console.log(`${tableWithTargets(findings)}\n`);
  if (together.includes(name)) found.set(name, findings);
  if (!flags.publish) continue;
  // At once, so that a later suite's failure loses nothing.
  if (name in APART) publishApart(name, findings);
  else if (name === together.findLast(isChosen)) publishTogether(found, keepsOthers);
}
