// What one version of a bundle holds, whole or split.

import { posix } from 'node:path';
import { Contents } from '../models/archive/contents.js';
import { MODEL_MANIFEST, type ManifestModel } from '../../formats/model-dir/manifest.js';
import { isOnnxFile } from '../../formats/model-dir/model-file.js';
import { readOnnxOutline } from '../../formats/onnx-file/onnx-outline.js';
import type { PreparedModel } from '../models/prepare.js';
import { ASSETS_FILE, CLIENT_FOLDER, SERVER_FOLDER } from '../models/versions/versions.js';
import { assetsText } from './assets.js';

/** `model` must stand alone, as a packed one does. Checks it at once; the number can come later. */
export function versionFiles(
  model: PreparedModel,
  name: string,
  isSplit: boolean,
): (version: string) => Contents {
  const files = new Contents();
  files.addFolder(model.dir);
  const { serializedFile = '', configFile = '' } = model.manifest.model;
  const graph = isOnnxFile(serializedFile) ? files.pathOf(serializedFile) : undefined;
  if (!graph)
    throw new Error(
      `${model.name} names no ONNX model, and a bundle describes one. Call the main one model.onnx, or name it in a manifest.`,
    );
  const described = { outline: readOnnxOutline(graph), handler: model.handler, isSplit };
  files.replace(ASSETS_FILE, { text: assetsText({ ...described, sourceName: model.name }) });

  return (modelVersion) => {
    const manifestWith = (changes: ManifestModel = {}): { text: string } => {
      const named = { ...model.manifest.model, modelName: name, modelVersion, ...changes };
      return { text: JSON.stringify({ ...model.manifest, model: named }, null, 2) };
    };
    files.replace(MODEL_MANIFEST, manifestWith());
    if (!isSplit) return files;

    // The server's half is a model of its own, for clients that send tensors.
    const forServer = [...graphFiles(files), posix.normalize(configFile), 'sitecustomize.py'];
    const halves = new Contents();
    for (const [file, content] of files.entries)
      halves.add(`${forServer.includes(file) ? SERVER_FOLDER : CLIENT_FOLDER}/${file}`, content);
    halves.add(`${SERVER_FOLDER}/${MODEL_MANIFEST}`, manifestWith({ handler: 'base_handler' }));
    return halves;
  };
}

function graphFiles(files: Contents): string[] {
  return files.names.filter(isOnnxFile).flatMap((graph) => {
    const { externalData } = readOnnxOutline(files.pathOf(graph) ?? graph);
    return [graph, ...externalData.map((data) => posix.join(posix.dirname(graph), data))];
  });
}
