// Moves a finished build into place one file at a time, so that a process that starts meanwhile
// finds every file that it needs.

import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

const isBytecode = (name) => name.endsWith('.cache');
const isDeclaration = (name) => name.startsWith('types/');
const isChunk = (name) => /-[A-Z0-9]{8}\.js$/.test(name);

/** A name that starts with a dot is a build in progress. */
function filesIn(dir) {
  return readdirSync(dir)
    .filter((name) => !name.startsWith('.'))
    .flatMap((name) =>
      statSync(join(dir, name)).isDirectory()
        ? filesIn(join(dir, name)).map((inner) => `${name}/${inner}`)
        : [name],
    );
}

function hasEnded(pid) {
  try {
    return !process.kill(pid, 0);
  } catch ({ code }) {
    return code === 'ESRCH';
  }
}

/** A new folder to build in. Those of builds that were killed are removed. */
export function nextFolder(dist) {
  mkdirSync(dist, { recursive: true });
  for (const name of readdirSync(dist)) {
    const [, pid] = /^\.next-(\d+)-/.exec(name) ?? [];
    if (pid && hasEnded(Number(pid))) rmSync(join(dist, name), { recursive: true, force: true });
  }
  return mkdtempSync(join(dist, `.next-${process.pid}-`));
}

export function replaceDist(next, dist) {
  const [old, built] = [filesIn(dist), filesIn(next)];
  const remove = (name) => rmSync(join(dist, name), { force: true });
  // V8 would run old bytecode for a new source of the same length.
  old.filter(isBytecode).forEach(remove);

  // A chunk arrives before the entry points that import it, and bytecode after its source.
  const turn = (name) => (isChunk(name) ? 0 : isBytecode(name) ? 2 : 1);
  for (const name of built.toSorted((a, b) => turn(a) - turn(b))) {
    mkdirSync(dirname(join(dist, name)), { recursive: true });
    renameSync(join(next, name), join(dist, name));
  }

  const keepsTypes = !built.some(isDeclaration);
  old
    .filter((name) => !built.includes(name) && !(keepsTypes && isDeclaration(name)))
    .forEach(remove);
}
