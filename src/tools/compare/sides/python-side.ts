// A model with a Python handler, on TorchServe's own worker.

import { readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { CONFIG_FILES } from '../../../formats/model-dir/companions.js';
import { MODEL_MANIFEST, readManifest } from '../../../formats/model-dir/manifest.js';
import { readModelConfig } from '../../../formats/model-dir/model-config.js';
import { isOnnxFile, isPyTorchFile } from '../../../formats/model-dir/model-file.js';
import { Contents } from '../../models/archive/contents.js';
import { scratchFolder } from '../../models/archive/scratch.js';
import type { LocatedModel } from '../../models/locate.js';
import { usableName } from '../../models/plan.js';
import type { PreparedModel } from '../../models/prepare.js';
import { findPythonInstall, TORCHSERVE_VERSION } from '../../start/python.js';
import type { Side } from '../side.js';
import { PythonLog } from './python-log.js';
import { workerSide, type WorkerSideOptions } from './worker-side.js';

export interface PythonSideOptions extends Omit<WorkerSideOptions, 'command' | 'env' | 'onLine'> {
  /** By default, the one beside the `torchserve` command, or `python3`. */
  python?: string;
}

/** Resolves once the model has loaded. */
export async function pythonSide(source: LocatedModel, options: PythonSideOptions): Promise<Side> {
  const name = options.name ?? source.name;
  const install = findPythonInstall(options.python);
  if (!install) {
    throw new Error(
      `${name} has a Python handler, and no Python with torchserve==${TORCHSERVE_VERSION} was found. Name one with --python.`,
    );
  }
  const model = pythonModel(source);
  const ts = join(install.home, 'ts');
  const { asyncCommunication } = readModelConfig(model.dir, model.manifest);
  const log = new PythonLog(model);
  try {
    return await workerSide(model, {
      ...options,
      command: [
        install.executable,
        join(ts, 'model_service_worker.py'),
        ...['--metrics-config', join(ts, 'configs', 'metrics.yaml')],
        ...(asyncCommunication ? ['--async'] : []),
      ],
      env: {
        PYTHONPATH: [process.env.PYTHONPATH, model.dir].filter(Boolean).join(delimiter),
        PYTHONUNBUFFERED: '1',
        // The folder may be the user's own.
        PYTHONDONTWRITEBYTECODE: '1',
      },
      onLine: (line) => log.read(line),
    });
  } catch (cause) {
    const { requirementsFile } = model.manifest.model;
    const advice = requirementsFile
      ? `. The packages in its ${requirementsFile} must be installed in that Python.`
      : '';
    const reason = log.cause ?? (cause as Error).message;
    throw new Error(`${install.executable} cannot load ${name}: ${reason}${advice}`, { cause });
  }
}

/** A folder that names no handler gets the manifest that `torch-model-archiver` would give it. */
function pythonModel({ dir, name }: LocatedModel): PreparedModel {
  const own = readManifest(dir);
  if (own?.model.handler)
    return { dir, name: own.model.modelName ?? name, handler: own.model.handler, manifest: own };

  const files = readdirSync(dir);
  const weights = files.filter((file) => isPyTorchFile(file) || isOnnxFile(file));
  const model = {
    modelName: usableName(name),
    modelVersion: '1.0',
    serializedFile: weights.length === 1 ? weights[0] : undefined,
    modelFile: files.find((file) => file === 'model.py'),
    configFile: CONFIG_FILES.find((file) => files.includes(file)),
    ...own?.model,
    handler: 'handler.py',
  };
  const manifest = { runtime: 'python', model };
  const [contents, links] = [new Contents(), scratchFolder()];
  contents.addFolder(dir, '', (file) => /^(\.|MAR-INF$|node_modules$)/.test(file));
  contents.add(MODEL_MANIFEST, { text: JSON.stringify(manifest) });
  contents.writeFolder(links, 'link');
  return { dir: links, name: model.modelName, handler: model.handler, manifest };
}
