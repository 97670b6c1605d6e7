// Finds what a sentence-transformers model asks for, and is not implemented.

import { posix } from 'node:path';
import { MODEL_MANIFEST } from '../../formats/model-dir/manifest.js';
import { USUAL_MODEL_FILES } from '../../formats/model-dir/model-file.js';
import type { SentenceModule } from '../../formats/model-dir/sentence-modules.js';
import type { Inspection, Unsupported } from '../../formats/model-dir/unsupported.js';
import { readOnnxOutline } from '../../formats/onnx-file/onnx-outline.js';
import { isRecord } from '../../formats/values/record.js';
import { filesIn, type Files } from './model-files.js';
import { modulesOf, transformerSettings } from './sentence-modules.js';
import {
  chainOf,
  MODEL_CONFIG,
  POOLED_OUTPUT,
  poolingSettings,
  usesPooledOutput,
} from './sentence-settings.js';

/** The settings of the first module, and of the whole, that ask for more than a plain encoder. */
function unusualSettings(files: Files): Unsupported[] {
  const { file, values } = transformerSettings(files);
  const isSet = (value: unknown): boolean =>
    isRecord(value) ? Object.keys(value).length > 0 : value !== undefined && value !== null;
  const differs = (value: unknown, usual: string): boolean => isSet(value) && value !== usual;
  const { text, message } = isRecord(values.modality_config) ? values.modality_config : {};
  const { method, method_output_name: output } = isRecord(text) ? text : {};
  const names = Object.entries({
    transformer_task: differs(values.transformer_task, 'feature-extraction'),
    module_output_name: differs(values.module_output_name, 'token_embeddings'),
    // With "message", a text goes through the chat template.
    modality_config:
      isSet(message) || differs(method, 'forward') || differs(output, 'last_hidden_state'),
    processing_kwargs: isSet(values.processing_kwargs),
    query_expansion: isSet(values.query_expansion),
    tokenizer_name_or_path: isSet(values.tokenizer_name_or_path),
    config_args: isSet(values.config_args),
    config_kwargs: isSet(values.config_kwargs),
  }).flatMap(([name, isUnusual]) => (isUnusual ? [{ name, file }] : []));
  const { model_type: type } = files.json(MODEL_CONFIG);
  if (differs(type, 'SentenceTransformer')) names.push({ name: String(type), file: MODEL_CONFIG });
  return names.map((one) => ({ ...one, instead: "the plain encoder's states are pooled" }));
}

/** @param outputsOf Gives the names of the graph's outputs. It is asked only if they matter. */
export function sentenceInspection(outputsOf: (files: Files) => string[]): Inspection {
  return (files) => {
    const hasOwnPooling = Boolean(files.handler.pooling);
    const { file, unknown, includesPrompt } = poolingSettings(files);
    const outsideGraph = [
      ...(hasOwnPooling ? [] : unknown).map((name) => ({
        name,
        file,
        instead: 'its other modes are used, or else the mean',
      })),
      ...chainOf(files).leftOut.map(({ name, why }) => ({
        name,
        file: 'modules.json',
        instead: `${why && `${why}, so `}the module is left out`,
      })),
    ];
    const found = unusualSettings(files);
    if (outsideGraph.length === 0 && includesPrompt) return found;
    if (!usesPooledOutput(files, outputsOf(files), hasOwnPooling))
      return [...found, ...outsideGraph];
    const instead = `the model's own ${POOLED_OUTPUT} is used, which includes the prompt`;
    return includesPrompt ? found : [...found, { name: 'include_prompt', file, instead }];
  };
}

export const inspectSentenceModel = sentenceInspection(outputsOfModel);

/** Whether a module that the graph lacks has no safetensors file. Only Python reads a pytorch_model.bin. */
export function lacksModuleWeights(dir: string): boolean {
  const files = filesIn(dir);
  const isLacking = ({ name, path }: SentenceModule): boolean =>
    ['Dense', 'LayerNorm'].includes(name) && !files.pathOf(posix.join(path, 'model.safetensors'));
  return modulesOf(files).some(isLacking) && !outputsOfModel(files).includes(POOLED_OUTPUT);
}

function outputsOfModel(files: Files): string[] {
  const { model } = files.json(MODEL_MANIFEST);
  const named = isRecord(model) ? model.serializedFile : undefined;
  const path = [...(typeof named === 'string' ? [named] : []), ...USUAL_MODEL_FILES]
    .map((name) => files.pathOf(name))
    .find((found) => found !== undefined);
  return path ? readOnnxOutline(path).outputs.map(({ name }) => name) : [];
}
