import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Gives the whole run, and every process that it starts, one temporary folder and cache. */
export default function setup() {
  const dir = mkdtempSync(join(tmpdir(), 'tsn'));
  process.env.TMPDIR = dir;
  process.env.TORCHSERVE_NODE_CACHE = join(dir, 'cache');
  return () => rmSync(dir, { recursive: true, force: true });
}
