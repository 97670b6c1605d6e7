// The files of a new model's folder, beside its graphs.

import { copyFileSync, existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makeFolder } from '../../../formats/files/make-folder.js';
import { MODEL_MANIFEST, type ManifestModel } from '../../../formats/model-dir/manifest.js';
import { findOnnxFile, isOnnxFile, isPyTorchFile } from '../../../formats/model-dir/model-file.js';
import type { TypedArray } from '../../../formats/tensor/tensor.js';
import { stringifyJson } from '../../../formats/values/json-write.js';
import { packOwnPackage } from '../../init/own-package.js';
import { scaffoldingOf } from '../../init/project.js';
import { recordingText, type CaseToWrite } from '../../testing/recording.js';
import type { Design } from '../design.js';
import { handlerText, isInline, tableFileOf } from './handler-text.js';
import { functionTests, recordingOf, stageTests } from './test-text.js';

export const HANDLER_FILE = 'handler.ts';
const CONFIG_FILE = 'model-config.yaml';
/** Of each kind of case: samples, probes and staged ones. */
const [MOST_CASES, MOST_BYTES] = [32, 2 ** 23];

export function writeInto(dir: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    makeFolder(dirname(join(dir, name)));
    writeFileSync(join(dir, name), text);
  }
}

export function writeManifest(
  dir: string,
  identity: ManifestModel,
  handler: string,
  config: string | undefined,
): void {
  rmSync(join(dir, CONFIG_FILE), { force: true });
  const model = {
    ...identity,
    serializedFile: findOnnxFile(dir),
    handler,
    configFile: config && CONFIG_FILE,
  };
  writeInto(dir, {
    [MODEL_MANIFEST]: `${JSON.stringify({ runtime: 'python', model }, null, 2)}\n`,
    ...(config && { [CONFIG_FILE]: config }),
  });
}

export function writeHandler(dir: string, design: Design, origin: string, isGreedy = false): void {
  const tables = [...design.tables].filter(([, table]) => !isInline(table));
  writeInto(dir, {
    [HANDLER_FILE]: handlerText(design, origin, isGreedy),
    ...Object.fromEntries(
      tables.map(([name, table]) => [
        tableFileOf(name),
        `${stringifyJson(table, { indent: 2 })}\n`,
      ]),
    ),
  });
}

/** @param reasons The cases that these name are kept before any other. */
export function writeTests(dir: string, design: Design, reasons: readonly string[]): void {
  if (design.cases.length === 0) return;
  writeInto(dir, {
    'handler.test.ts':
      design.shape.kind === 'bare' ? functionTests(['handle'], 'handler') : stageTests(design),
    [recordingOf('handle')]: recordingText(someOf(design.cases, reasons)),
  });
}

export function someOf(
  cases: readonly CaseToWrite[],
  reasons: readonly string[] = [],
): CaseToWrite[] {
  const isNamed = ({ name }: CaseToWrite): boolean =>
    reasons.some((reason) => `${reason},`.includes(`${name},`));
  const spent = new Map<string, { count: number; bytes: number }>();
  return cases.filter((one) => {
    const tensors = [one.feeds, one.outputs].flatMap((all) => Object.values(all ?? {}));
    const size = [
      ...tensors.map(({ data }) => data as TypedArray),
      one.answer,
      ...one.parameters.map(({ body }) => body),
    ].reduce((sum, { byteLength }) => sum + byteLength, 0);
    const kind = `${one.isSample} ${one.isStaged} ${one.isShortcut}`;
    const { count, bytes } = spent.get(kind) ?? { count: 0, bytes: 0 };
    if (count > 0 && !isNamed(one) && (count >= MOST_CASES || bytes + size > MOST_BYTES))
      return false;
    spent.set(kind, { count: count + 1, bytes: bytes + size });
    return true;
  });
}

/** Its Python goes into `python/`, and any data that a port may need stays where it was. Weights are left. */
export function copySources(
  home: string,
  dir: string,
  names: readonly string[],
  left: readonly (string | undefined)[],
): void {
  for (const name of names) {
    const isCode = /\.py$|(^|\/)requirements.*\.txt$/.test(name);
    const target = join(dir, isCode ? 'python' : '', name);
    const isLeft =
      /^[MW]AR-INF\/|\.(mar|zip|safetensors)$/.test(name) ||
      isPyTorchFile(name) ||
      isOnnxFile(name) ||
      left.includes(name);
    if (isLeft || existsSync(target)) continue;
    makeFolder(dirname(target));
    copyFileSync(join(home, name), target);
  }
}

export function filesBelow(dir: string): string[] {
  return readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter((name) =>
    statSync(join(dir, name), { throwIfNoEntry: false })?.isFile(),
  );
}

let ownPackage: Promise<string> | undefined;

/** What `npm install && npm test` needs. */
export async function writeScaffolding(
  dir: string,
  name: string,
  packageRoot: string,
): Promise<void> {
  const { tarball, files } = scaffoldingOf(name, packageRoot);
  writeInto(dir, files);
  makeFolder(dirname(join(dir, tarball)));
  copyFileSync(await (ownPackage ??= packOwnPackage(packageRoot)), join(dir, tarball));
}
