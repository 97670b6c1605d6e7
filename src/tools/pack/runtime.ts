// For `--standalone`: Node, the worker, and the libraries that this model needs, for this platform.

import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { taskOfHandler } from '../../../handlers/catalogue.js';
import type { Contents } from '../models/archive/contents.js';
import { RUNTIME_FOLDER } from '../../formats/model-dir/manifest.js';
import { isOnnxFile } from '../../formats/model-dir/model-file.js';
import { readJsonObject } from '../../formats/values/json-file.js';
import { borrowedTasks, twinnedTasks } from './used-exports.js';

export interface RuntimeSource {
  /** This package's folder. */
  packageRoot: string;
  nodeBinary?: string;
}

/** Only an install script or a browser uses these. */
const UNUSED = ['adm-zip', 'global-agent', 'onnxruntime-web', 'msgpackr-extract'];
const PLATFORM =
  /\b(android|darwin|freebsd|linux|linuxmusl|win32|wasm32)\b(?:[-/](\w+))?(?:-(\w+))?/;

export function addRuntime(
  contents: Contents,
  handler: string,
  { packageRoot, nodeBinary }: RuntimeSource,
): void {
  const variables = process.config.variables as Record<string, unknown>;
  if (
    !nodeBinary &&
    Object.entries(variables).some(
      ([name, value]) => name.startsWith('node_shared') && value === true,
    )
  ) {
    throw new Error(
      `${process.execPath} needs shared libraries that a server would lack. Name a build from nodejs.org with --node-binary.`,
    );
  }
  const libraries = librariesFor(contents, handler);
  console.error(
    `Adding Node, and ${libraries.join(', ')}, for ${process.platform}-${process.arch}`,
  );
  contents.add(`${RUNTIME_FOLDER}/node`, { path: nodeBinary ?? process.execPath });
  contents.add(`${RUNTIME_FOLDER}/package.json`, { text: '{"type": "module"}\n' });
  for (const file of readdirSync(join(packageRoot, 'dist')).filter((name) =>
    /\.(c?js|cache|txt)$/.test(name),
  )) {
    contents.add(`${RUNTIME_FOLDER}/dist/${file}`, { path: join(packageRoot, 'dist', file) });
  }
  const added = new Set<string>();
  for (const name of libraries) addPackage(contents, name, packageRoot, added);
}

function librariesFor(contents: Contents, handler: string): string[] {
  const code = contents.textOf(handler.split(':')[0] ?? '') ?? '';
  const uses = (name: string): boolean => code.includes(`(${JSON.stringify(name)})`);
  const hearing = uses('torchserve-node/audio') && taskOfHandler('speech_recognition');
  const ofTask = [
    taskOfHandler(handler) ?? [],
    hearing || [],
    borrowedTasks(code),
    twinnedTasks(code),
  ]
    .flat()
    .flatMap(({ reads }) => reads.libraries);
  const needs = {
    msgpackr: true,
    'onnxruntime-node': contents.names.some((name) => isOnnxFile(name) || name.endsWith('.ort')),
    tokenizers: uses('torchserve-node/text'),
    'csv-parse': uses('torchserve-node/onnx'),
    sharp: uses('torchserve-node/vision'),
    '@huggingface/transformers': false,
  };
  const ofCode = Object.entries(needs).flatMap(([name, isNeeded]) =>
    isNeeded || uses(name) ? [name] : [],
  );
  return [...new Set([...ofCode, ...ofTask])];
}

function addPackage(contents: Contents, name: string, neededBy: string, added: Set<string>): void {
  const dir = findPackage(name, neededBy);
  // An optional dependency for another platform is not installed.
  if (!dir || added.has(name) || UNUSED.includes(name) || isForeign(name)) return;
  added.add(name);
  const prefix = `${RUNTIME_FOLDER}/node_modules/${name}`;
  contents.addFolder(
    dir,
    prefix,
    (path) => /\/node_modules$|\.(map|ts|wasm)$/.test(path) || isForeign(path.slice(prefix.length)),
  );
  const { dependencies, optionalDependencies } = readJsonObject(join(dir, 'package.json'));
  for (const dependency of Object.keys({
    ...(dependencies as object),
    ...(optionalDependencies as object),
  }))
    addPackage(contents, dependency, dir, added);
}

function findPackage(name: string, from: string): string | undefined {
  const dir = join(from, 'node_modules', name);
  if (existsSync(dir)) return realpathSync(dir);
  return dirname(from) === from ? undefined : findPackage(name, dirname(from));
}

/** Whether a package or a file is named after another platform. */
function isForeign(name: string): boolean {
  const [, platform, arch, library] = PLATFORM.exec(name) ?? [];
  if (platform === undefined) return false;
  return (
    platform !== process.platform ||
    (arch !== undefined && arch !== process.arch) ||
    library === 'musl'
  );
}
