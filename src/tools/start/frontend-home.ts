// The frontend's home is an unpacked `torchserve` wheel: its jar, version file and metrics config.

import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { unzip } from '../models/archive/extract.js';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { cacheFolder, scratchFolder } from '../models/archive/scratch.js';
import { makeFolder } from '../../formats/files/make-folder.js';
import { moveIntoCache } from '../system/move-into-cache.js';
import { clearLeftovers } from '../../formats/files/owned-folders.js';
import { runStep } from '../system/run-step.js';
import { TORCHSERVE_VERSION, versionAt, type PythonInstall } from './python.js';

const WHEEL = `torchserve-${TORCHSERVE_VERSION}-py3-none-any.whl`;
const WHEEL_SHA256 = 'db127160102d29f390964f758b7ecc5039d3d278fafc85bf9994c273b3ef6954';
const JAR = 'ts/frontend/model-server.jar';

/** @param named The wheel, a folder that holds its `ts`, or the jar inside such a folder. */
export async function findFrontendHome(
  named: string | undefined,
  python: PythonInstall | undefined,
): Promise<string> {
  if (named !== undefined && !named.endsWith('.whl')) {
    const home = resolve(named, named.endsWith('.jar') ? '../../..' : '.');
    if (isFile(join(home, JAR)) && versionAt(home) === TORCHSERVE_VERSION) return home;
    throw new Error(
      `${named} is not TorchServe ${TORCHSERVE_VERSION}: expected ${WHEEL}, or a folder that holds ${JAR} and ts/version.txt`,
    );
  }
  if (named === undefined && python && isFile(join(python.home, JAR))) return python.home;
  if (named !== undefined) checkWheel(named);

  const home = join(cacheFolder(), `torchserve-${TORCHSERVE_VERSION}`);
  clearLeftovers(dirname(home));
  if (existsSync(home)) return home;
  makeFolder(dirname(home));
  const scratch = scratchFolder(dirname(home), '.fetching-');
  await unzip(named ?? (await downloadWheel(scratch)), join(scratch, 'home'));
  moveIntoCache(join(scratch, 'home'), home);
  return home;
}

/** With pip, so that its index, proxy and certificate settings apply. */
async function downloadWheel(dir: string): Promise<string> {
  console.error(`Fetching the TorchServe ${TORCHSERVE_VERSION} frontend (42 MB), once`);
  const pip = [
    '-m',
    'pip',
    'download',
    '--quiet',
    '--no-deps',
    '--only-binary=:all:',
    '--dest',
    dir,
  ];
  if (!(await runStep('python3', [...pip, `torchserve==${TORCHSERVE_VERSION}`]))) {
    throw new Error(
      `Cannot fetch the frontend with "python3 -m pip". Get ${WHEEL} from PyPI some other way, and name it with --frontend.`,
    );
  }
  checkWheel(join(dir, WHEEL));
  return join(dir, WHEEL);
}

function checkWheel(path: string): void {
  if (!isFile(path)) throw new Error(`The wheel ${path} does not exist`);
  const hash = createHash('sha256').update(readFileSync(path)).digest('hex');
  if (hash !== WHEEL_SHA256)
    throw new Error(
      `${path} is not the released ${WHEEL}: its SHA-256 is ${hash}, not ${WHEEL_SHA256}`,
    );
}
