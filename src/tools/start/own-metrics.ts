// Without `metrics_config`, the frontend reads <home>/ts/configs/metrics.yaml. So our metrics are
// declared in a home of links that differs in that one file. Setting `metrics_config` would not do:
// a snapshot would keep the path after the file has gone.

import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { messageOf } from '../../sdk/handler/errors.js';
import { readDeclarations } from '../../sdk/metrics/definitions.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { withDeclarations } from '../models/metrics-file.js';

const FILE = 'metrics.yaml';

/** @param resources The folder that holds our metrics.yaml. */
export function withOwnMetrics(home: string, resources: string): string {
  try {
    const ours = readDeclarations(join(resources, FILE));
    const text = withDeclarations(join(home, 'ts/configs', FILE), ours);
    if (text === undefined) return home;
    // The frontend puts its home on PYTHONPATH unless it is named site-packages or dist-packages.
    const linked = join(scratchFolder(), basename(home));
    linkAllBut('ts', home, linked);
    linkAllBut('configs', join(home, 'ts'), join(linked, 'ts'));
    linkAllBut(FILE, join(home, 'ts/configs'), join(linked, 'ts/configs'));
    writeFileSync(join(linked, 'ts/configs', FILE), text);
    return linked;
  } catch (error) {
    console.error(`warning: the ts_model_* metrics are not declared: ${messageOf(error)}`);
    return home;
  }
}

function linkAllBut(omitted: string, from: string, to: string): void {
  mkdirSync(to, { recursive: true });
  for (const name of readdirSync(from))
    if (name !== omitted) symlinkSync(resolve(from, name), join(to, name));
}
