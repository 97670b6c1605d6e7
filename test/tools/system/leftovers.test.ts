import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, statSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { tryClaim } from '../../../src/formats/files/claim.js';
import { clearLeftovers } from '../../../src/formats/files/owned-folders.js';
import { thisOwner } from '../../../src/formats/files/owner.js';
import { cli, pack } from '../../support/command.js';
import { fixture, folderWith } from '../../support/files.js';
import { filesIn, mockHub } from '../../support/hub.js';
import {
  eventually,
  EXPORT,
  installer,
  launch,
  LINGER,
  standIns,
} from '../../support/stand-ins.js';

const AFFINE = fixture('models/affine');
const hiddenIn = (dir) => readdirSync(dir).filter((name) => name.startsWith('.'));

test("pack leaves a suspended pack's folder alone, and removes it once that is killed", async () => {
  const model = folderWith({ '.': { copy: AFFINE }, large: randomBytes(2 ** 26) });
  const store = folderWith();
  const first = launch(['pack', model, '--export-path', store]);
  await expect.poll(() => hiddenIn(store), { interval: 2, timeout: 30_000 }).toHaveLength(1);
  first.child.kill('SIGSTOP');
  const packAnother = () => pack([AFFINE, '-f', '--export-path', store]);
  await packAnother();
  expect(hiddenIn(store)).toEqual([expect.stringMatching(/^\.packing-/)]);
  await first.kill('SIGKILL');
  await packAnother();
  expect(readdirSync(store)).toEqual(['affine.mar']);
});

test("a killed export's folders go, beside the output and in the temporary folder", async () => {
  const { env, lingering } = standIns(installer('', LINGER));
  // The export works in `cwd`, and by the next one a nearer folder exists.
  const [cwd, TMPDIR] = [folderWith({ 'weights.pt': '' }), folderWith()];
  const options = { cwd, env: { ...env, TMPDIR, TORCHSERVE_NODE_CACHE: folderWith() } };
  const into = ['--out', 'out', '--project', 'shop', '--name', 'm'];
  const first = launch([...EXPORT, ...into], options);
  await lingering();
  const exportAnother = async () =>
    expect((await cli(['export', AFFINE, ...into], options)).code).toBe(0);
  const left = () => [hiddenIn(cwd).length, readdirSync(TMPDIR).length];
  await exportAnother();
  expect(left()).toEqual([1, 1]);
  await first.kill('SIGKILL');
  await exportAnother();
  expect(left()).toEqual([0, 0]);
});

test('a killed download goes, even if another has fetched the model meanwhile', async () => {
  const hub = await mockHub({ 'org/name': filesIn(AFFINE) });
  hub.failOnce(/resolve/, () => undefined);
  const options = { cwd: folderWith(), env: hub.env };
  const home = join(hub.cache, 'models--org--name/torchserve-node');
  const first = launch(['pack', 'hf:org/name'], options);
  await eventually(() => hub.requests.at(-1)?.url).toMatch(/resolve/);
  await pack(['hf:org/name'], options);
  expect(hiddenIn(home)).toEqual([expect.stringMatching(/^\.fetching-/)]);
  await first.kill('SIGKILL');
  await pack(['hf:org/name', '-f'], options);
  expect(hiddenIn(home)).toEqual([]);
});

/** A folder that was last touched `minutes` ago. */
function aged(parent, name, minutes) {
  const time = new Date(Date.now() - minutes * 60_000);
  mkdirSync(join(parent, name), { recursive: true });
  utimesSync(join(parent, name), time, time);
  return name;
}
const ELSEWHERE = 'other00001abc';

test("an owner that cannot be seen gets a day, and a user's folders are never removed", () => {
  const dir = folderWith();
  aged(dir, `.packing-${ELSEWHERE}-AAAAAA`, 25 * 60);
  const kept = [
    aged(dir, `.packing-${ELSEWHERE}-BBBBBB`, 23 * 60),
    aged(dir, `.packing-${thisOwner()}-CCCCCC`, 1e6),
    aged(dir, '.packing-list', 1e6),
    aged(dir, `photos-${ELSEWHERE}-DDDDDD`, 1e6),
  ];
  clearLeftovers(dir);
  expect(readdirSync(dir).sort()).toEqual(kept.sort());
});

test.runIf(process.platform === 'linux')("a later process with the owner's id is no owner", () => {
  const dir = folderWith();
  const earlier = thisOwner().replace(/.$/, (last) => (last === 'a' ? 'b' : 'a'));
  aged(dir, `.packing-${earlier}-AAAAAA`, 0);
  clearLeftovers(dir);
  expect(readdirSync(dir)).toEqual([]);
});

test('a claim from elsewhere holds for ten minutes after its last touch', () => {
  const taken = [9, 11].map((minutes) => {
    const lock = join(folderWith(), 'lock');
    aged(lock, `.claiming-${ELSEWHERE}-AAAAAA`, minutes);
    return tryClaim(lock) !== undefined;
  });
  expect(taken).toEqual([false, true]);
});

test('a process keeps touching what it holds', async () => {
  vi.useFakeTimers({ toFake: ['setInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  vi.resetModules();
  const fresh = await import('../../../src/formats/files/claim.js');
  const lock = join(folderWith(), 'lock');
  const { workspace } = fresh.tryClaim(lock);
  aged(lock, basename(workspace), 60);
  vi.advanceTimersByTime(30_000);
  expect(Date.now() - statSync(workspace).mtimeMs).toBeLessThan(10 * 60_000);
});
