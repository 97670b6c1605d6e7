// An OLD or NEW argument as a side: a URL, a model with a Python handler, or a MODEL.

import { findHandlerFile, isPythonHandler } from '../../../formats/model-dir/handler-name.js';
import { readManifest } from '../../../formats/model-dir/manifest.js';
import { SHARED_WEIGHTS_VARIABLE } from '../../../formats/model-dir/settings.js';
import { scratchFolder } from '../../models/archive/scratch.js';
import { locateModel, type LocatedModel } from '../../models/locate.js';
import { prepareLocated } from '../../models/prepare.js';
import { workerFor } from '../../start/route.js';
import type { Side } from '../side.js';
import { pythonSide } from './python-side.js';
import { urlSide, type UrlSideOptions } from './url-side.js';
import { workerSide } from './worker-side.js';

export interface SideOptions extends UrlSideOptions {
  /** What starts our worker. */
  command: readonly string[];
  python?: string;
  envelope?: string;
}

export async function openSide(argument: string | URL, options: SideOptions): Promise<Side> {
  if (argument instanceof URL) return urlSide(argument, options);
  const { command, python, envelope, timeout, header = [] } = options;
  const common = { name: argument, envelope, timeout, headers: Object.fromEntries(header) };
  // So that its memory is what it would be in production.
  const env = { [SHARED_WEIGHTS_VARIABLE]: scratchFolder() };
  const source = await locateModel(argument);
  return needsPython(source)
    ? pythonSide(source, { ...common, python })
    : workerSide(prepareLocated(source), { ...common, command, env });
}

export function needsPython({ dir, onnxFile }: LocatedModel): boolean {
  if (onnxFile) return false;
  if (readManifest(dir)?.model.handler) return workerFor(dir) === 'python';
  return isPythonHandler(dir, 'handler') && !findHandlerFile(dir, 'handler');
}
