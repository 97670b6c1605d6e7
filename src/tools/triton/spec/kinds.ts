// What is special about each kind of model in a spec. The names and values are those that
// NVTabular's and HugeCTR's Triton models look for.

import type { TensorConfig, TritonConfig } from '../pbtxt/config-schema.js';
import { readColumn, readColumns, tensorsOf } from './columns.js';
import type { Section } from './section.js';

export interface KindResult {
  config: TritonConfig;
  parameters?: Record<string, string>;
  /** Files for the version's folder. */
  files?: Record<string, string>;
  /** What the user must put there. */
  needs?: string;
}

type Kind = (model: Section, batched: boolean) => KindResult;

const NVTABULAR_MODULE = 'nvtabular.inference.triton.model';

const HUGECTR_TENSORS: TensorConfig[] = [
  { name: 'DES', data_type: 'TYPE_FP32', dims: [-1] },
  { name: 'CATCOLUMN', data_type: 'TYPE_INT64', dims: [-1] },
  { name: 'ROWINDEX', data_type: 'TYPE_INT32', dims: [-1] },
];
const HUGECTR_SIZES = {
  label_dim: 1,
  slots: 1,
  des_feature_num: 0,
  cat_feature_num: 1,
  max_nnz: 1,
  embedding_vector_size: 1,
};

function rowTensors(
  model: Section,
  batched: boolean,
  outputs = readColumns(model, 'outputs'),
): TritonConfig {
  return {
    input: tensorsOf(readColumns(model, 'inputs'), batched, model.where),
    output: tensorsOf(outputs, batched, model.where),
    dynamic_batching: batched ? {} : undefined,
  };
}

const tensorflow: Kind = (model, batched) => {
  // Keras names an output after its layer and its last operation, and the signature keeps the layer.
  const outputs = readColumns(model, 'outputs').map((column) => ({
    ...column,
    name: column.name.split('/')[0] ?? '',
  }));
  return {
    config: {
      backend: 'tensorflow',
      platform: 'tensorflow_savedmodel',
      ...rowTensors(model, batched, outputs),
    },
    needs: 'model.savedmodel',
  };
};

const pytorch: Kind = (model, batched) => {
  const output = readColumn(
    model.raw('output') ?? model.missing('output'),
    `${model.where}: output`,
    'output',
  );
  if (output.isList) throw new Error(`${model.where}: output cannot be a list`);
  const lists = readColumns(model, 'inputs').filter(({ isList }) => isList);
  const lengths = model.section('sparse_max');
  const stray = lengths.keys.find((key) => !lists.some(({ name }) => name === key));
  if (stray !== undefined)
    throw new Error(`${lengths.where}: ${stray} is not a list column among the inputs`);
  const info = {
    sparse_max: Object.fromEntries(
      lengths.keys.map((key) => [key, lengths.whole(key, 1) ?? lengths.missing(key)]),
    ),
    use_fix_dtypes: model.flag('use_fix_dtypes') ?? true,
  };
  return {
    config: { backend: 'python', ...rowTensors(model, batched, [output]) },
    files: { 'model_info.json': `${JSON.stringify(info, null, 2)}\n` },
    needs: 'model.py',
  };
};

const nvtabular: Kind = (model, batched) => {
  const backend = model.choice('backend', ['python', 'nvtabular']) ?? 'python';
  const feeds = model.choice('output_model', ['tensorflow', 'pytorch', 'hugectr']) ?? '';
  const parameters = {
    python_module: model.text('python_module') ?? NVTABULAR_MODULE,
    output_model: feeds,
  };
  const needs = backend === 'python' ? 'model.py' : 'workflow';
  if (feeds !== 'hugectr')
    return { config: { backend, ...rowTensors(model, batched) }, parameters, needs };

  if (model.raw('outputs') !== undefined)
    throw new Error(
      `${model.where}: leave outputs out, since HugeCTR always takes DES, CATCOLUMN and ROWINDEX`,
    );
  const input = tensorsOf(readColumns(model, 'inputs'), false, model.where).map((tensor) => {
    if (tensor.dims?.[1] === 1) return { ...tensor, dims: [-1] };
    throw new Error(`${model.where}: ${tensor.name} cannot have a width when it feeds HugeCTR`);
  });
  return {
    config: { backend, input, output: HUGECTR_TENSORS, instance_group: [{ kind: 'KIND_CPU' }] },
    parameters,
    needs,
  };
};

const hugectr: Kind = (model) => {
  const share = model.optional('gpucacheper', 'a number from 0 to 1', (value) =>
    /^(0?\.\d+|0|1|1\.0+)$/.test(String(value)) ? Number(value) : undefined,
  );
  const parameters = {
    config: model.text('config') || model.missing('config'),
    gpucache: String(model.flag('gpucache') ?? true),
    gpucacheper: String(share ?? 0.5),
    ...Object.fromEntries(
      Object.entries(HUGECTR_SIZES).map(([key, least]) => [
        key,
        String(model.whole(key, least) ?? model.missing(key)),
      ]),
    ),
    embeddingkey_long_type: String(model.flag('embeddingkey_long_type') ?? true),
  };
  const output = Array.from(
    { length: model.whole('n_outputs', 1) ?? 1 },
    (_, index): TensorConfig => ({ name: `OUTPUT${index}`, data_type: 'TYPE_FP32', dims: [-1] }),
  );
  return {
    config: {
      backend: 'hugectr',
      input: HUGECTR_TENSORS,
      output,
      instance_group: [{ count: 1, kind: 'KIND_GPU', gpus: [0] }],
    },
    parameters,
  };
};

export const KINDS = { tensorflow, pytorch, nvtabular, hugectr };
