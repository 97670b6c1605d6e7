// This worker beside its peers: `npm run bench [-- SUITE...]`.
// docs/reference/performance.md has the method.

import type { Findings } from './race.js';
import { machine, publish, tableOf, tableWithTargets } from './report.js';
import { chosenSuites, flags } from './setup.js';
import { embeddings } from './suites/embeddings.js';
import { frontend } from './suites/frontend.js';
import { generation } from './suites/generation.js';
import { growth } from './suites/growth.js';
import { images } from './suites/images.js';
import { int8 } from './suites/int8.js';
import { overhead } from './suites/overhead.js';
import { socket } from './suites/socket.js';
import { startUp } from './suites/start-up.js';

const SUITES: Record<string, () => Promise<Findings>> = {
  'start-up': startUp,
  socket,
  frontend,
  embeddings,
  overhead,
  images,
  generation,
  int8,
  growth,
};

const unknown = chosenSuites.find((name) => !Object.hasOwn(SUITES, name));
if (unknown) throw new Error(`"${unknown}" is not one of ${Object.keys(SUITES).join(', ')}`);
if (flags.publish && chosenSuites.length > 0) throw new Error('--publish needs every suite');
if (flags.publish && flags.baseline) throw new Error('--publish takes no --baseline');
// Dying of a signal would leave the servers behind.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));

console.log(`${machine()}\n`);
const found = new Map<string, Findings>();
for (const [name, suite] of Object.entries(SUITES)) {
  if (chosenSuites.length > 0 && !chosenSuites.includes(name)) continue;
  const findings = await suite();
  found.set(name, findings);
  console.log(`${tableWithTargets(findings)}\n`);
}

if (flags.publish) {
  // The rows with a target make one table, and each suite's other rows make their own.
  const aimed = [...found.values()].flatMap(({ rows }) => rows.filter(({ target }) => target));
  const sections = { peers: `${machine()}\n\n${tableOf({ rows: aimed })}` };
  for (const [name, findings] of found) {
    const rows = findings.rows.filter(({ target }) => !target);
    if (rows.length > 0) Object.assign(sections, { [name]: tableOf({ ...findings, rows }) });
  }
  publish(sections, aimed);
}
