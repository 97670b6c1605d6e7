// What a Triton config says that an imported model will not do.

import type { TritonConfig } from '../pbtxt/config-schema.js';
import type { Field, Value } from '../pbtxt/parse.js';
import { batches, fullDims, innerDims, shapeText } from '../shapes.js';
import { firstDimNames, SIDES, type Signature } from '../signature.js';

/** Fields that carry over, or whose loss is told in its own words. Any other is listed as it is. */
const HANDLED = [
  'name',
  'platform',
  'backend',
  'default_model_filename',
  'max_batch_size',
  'version_policy',
  'sequence_batching',
  ...SIDES.flatMap((side) =>
    ['name', 'data_type', 'dims', 'reshape'].map((key) => `${side}.${key}`),
  ),
  'output.label_filename',
  'dynamic_batching.max_queue_delay_microseconds',
  'dynamic_batching.default_queue_policy.max_queue_size',
  ...['name', 'count', 'kind', 'gpus'].map((key) => `instance_group.${key}`),
];

export function lossesOf(fields: Field[], config: TritonConfig, signature: Signature): string[] {
  return [
    ...unhandled(fields, ''),
    ...tensorLosses(config, signature),
    ...schedulingLosses(config, signature),
  ];
}

function unhandled(fields: Field[], prefix: string): string[] {
  return fields.flatMap(({ name, values, line }) => {
    const path = prefix + name;
    if (HANDLED.includes(path)) return [];
    if (path === 'parameters')
      return values.flatMap((entry) =>
        keyOf(entry) === 'intra_op_thread_count'
          ? []
          : `the parameter ${keyOf(entry)} (line ${entry.line})`,
      );
    if (!HANDLED.some((known) => known.startsWith(`${path}.`))) return `${path} (line ${line})`;
    return values.flatMap((value) =>
      value.kind === 'message' ? unhandled(value.fields, `${path}.`) : [],
    );
  });
}

function keyOf(entry: Value): string {
  const key =
    entry.kind === 'message'
      ? entry.fields.find(({ name }) => name === 'key')?.values[0]
      : undefined;
  return key?.kind === 'string' ? key.text : '';
}

function* tensorLosses(config: TritonConfig, signature: Signature): Generator<string> {
  for (const side of SIDES) {
    for (const tensor of config[side] ?? []) {
      const isScalar = signature[side].some(
        ({ name, dims, hasShape }) => name === tensor.name && hasShape && dims.length === 0,
      );
      const [outer, inner] = [
        fullDims(tensor, config),
        isScalar ? [] : innerDims(tensor, config),
      ].map(shapeText);
      if (outer !== inner)
        yield `the reshape of the ${side} ${tensor.name}: it is ${inner} here, not ${outer}`;
    }
  }
  const hidden = signature.output.filter(
    ({ name }) => !config.output?.some((output) => output.name === name),
  );
  if (hidden.length > 0)
    yield `the choice of outputs: the model also answers with ${hidden.map(({ name }) => name).join(', ')}`;
}

function* schedulingLosses(config: TritonConfig, signature: Signature): Generator<string> {
  const { sequence_batching: sequences, instance_group: groups = [] } = config;
  if (sequences) {
    const added = signature.input.filter(
      ({ name }) => !config.input?.some((input) => input.name === name),
    );
    const duty =
      added.length > 0 ? `, and must send ${added.map(({ name }) => name).join(', ')} itself` : '';
    yield `sequence_batching: each request stands alone${duty}`;
  }
  if (batches(config) && firstDimNames(signature).length > 1)
    yield "one run for a whole batch: the model's first dimensions have different names, so its requests run one by one";
  if (new Set(groups.map(({ kind = 'KIND_AUTO' }) => kind)).size > 1)
    yield 'the mix of instance kinds: all workers use the same kind of device';
  if (groups.some(({ kind, gpus }) => kind === 'KIND_GPU' && !gpus))
    yield 'the instance count for each GPU: it is now the count for all GPUs together';
}
