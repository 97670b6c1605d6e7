import { readFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { BASE_TASK, builtInNames, taskOfHandler } from '../../../handlers/catalogue.js';
import type { Contents } from './archive/contents.js';
import {
  findHandlerFile,
  isPythonHandler,
  parseHandlerName,
} from '../../formats/model-dir/handler-name.js';
import { MODEL_MANIFEST, type ManifestModel } from '../../formats/model-dir/manifest.js';
import { isOnnxFile, isPyTorchFile, notOnnxMessage } from '../../formats/model-dir/model-file.js';
import { fitOf } from './fitting-task.js';
import type { LocatedModel } from './locate.js';
import { ASSETS_FILE, bundlesBelow, listVersions } from './versions/versions.js';

/** The manifest's handler: the flag, else the manifest's own, else `handler.ts`, else a built-in. */
export function chooseHandler(
  source: LocatedModel | undefined,
  model: ManifestModel,
  flag: string | undefined,
  contents: Contents,
): string {
  const name =
    flag ??
    model.handler ??
    (source && findHandlerFile(source.dir, 'handler') ? 'handler' : undefined);
  if (name === undefined) {
    // A built-in in its place would lose whatever it does to the input and the output.
    if (source && isPythonHandler(source.dir, 'handler'))
      throw new Error(pythonHandlerMessage('handler.py'));
    const onnxPath = model.serializedFile && contents.pathOf(model.serializedFile);
    if (onnxPath) return builtInFor(onnxPath, contents);
    throw new Error(nothingToServe(source, contents));
  }

  if (source && flag === undefined) warnOfOutrankedHandler(source.dir, name);
  const { file, exportName } = parseHandlerName(name);
  const suffix = exportName ? `:${exportName}` : '';
  const inSource =
    source && (flag === undefined || isAtPath(join(source.dir, file)))
      ? findHandlerFile(source.dir, file)
      : undefined;
  const path = flag !== undefined && isAtPath(file) ? findHandlerFile('.', file) : inSource;
  if (path) {
    const isOwn = source && path === inSource;
    const nameInside = isOwn ? relative(source.dir, path) : basename(path);
    contents.replace(nameInside, { path });
    return nameInside + suffix;
  }
  if (taskOfHandler(file) && !(source && isPythonHandler(source.dir, file))) return name;
  if (isPythonHandler(source?.dir ?? '.', file)) throw new Error(pythonHandlerMessage(file));
  throw new Error(
    `The handler ${file} is neither a TypeScript or JavaScript file nor a built-in (${builtInNames()})`,
  );
}

/** A person who adds a `handler.ts` to an exported model expects it to run. */
export function warnOfOutrankedHandler(dir: string, named: string): void {
  const usual = findHandlerFile(dir, 'handler');
  const chosen = findHandlerFile(dir, parseHandlerName(named).file);
  if (!usual || usual === chosen) return;
  const [code, name] = [chosen ? readFileSync(chosen, 'utf8') : '', basename(usual)];
  // The named handler may import it. A bundle shows that by a comment above its code.
  const isImported = /['"][./]+\/handler(\.\w+)?['"]/.test(code);
  const isBundled = !chosen?.endsWith('/handler.mjs') && code.includes(`\n// ${name}\n`);
  if (isImported || isBundled) return;
  console.error(
    `warning: ${name} is ignored, because the manifest names the handler ${named}. To use it, set "handler": "${name}" in ${MODEL_MANIFEST}, or give --handler ${name}.`,
  );
}

function builtInFor(onnxPath: string, contents: Contents): string {
  const labels = contents.pathOf('index_to_name.json');
  const { task, doubt } = fitOf(
    onnxPath,
    contents.pathOf('config.json'),
    labels && dirname(labels),
  );
  if (doubt && task === BASE_TASK)
    console.error(
      `warning: ${basename(onnxPath)} gets ${task.handler}: ${doubt}. Choose another with --handler.`,
    );
  return task.handler;
}

/** Whether a handler given by flag is where the flag says, and not merely somewhere by that name. */
function isAtPath(file: string): boolean {
  return findHandlerFile(dirname(file), basename(file)) !== undefined;
}

function nothingToServe(source: LocatedModel | undefined, contents: Contents): string {
  if (!source) return 'Name a handler with --handler, or an ONNX model with --serialized-file';
  const bundles = bundlesBelow(source.dir);
  if (bundles.length > 0) return `Name one of the bundles in that folder: ${bundles.join(', ')}`;
  const models = contents.names.filter(isOnnxFile);
  if (models.length > 0) return `${source.dir} holds ${models.join(', ')}. Name the file to serve.`;
  const weights = contents.names.find(isPyTorchFile);
  if (weights) return notOnnxMessage(weights);
  const [latest] = listVersions(source.dir);
  const hint = latest
    ? `. If ${basename(latest.path)} is a bundle's version, it is cut short or has no ${ASSETS_FILE}.`
    : '';
  return `${source.dir} holds no handler.ts and no .onnx file${hint}`;
}

function pythonHandlerMessage(file: string): string {
  return (
    `${file} is a Python handler. Port it to TypeScript, or name a built-in with --handler (${builtInNames()}). ` +
    `To keep it in Python, pack it with torch-model-archiver: both kinds run on one server.`
  );
}
