// The part of Triton's model_config.proto that these tools read or write, under its own names.

/** An enum's names stand at their numbers. */
export const DATA_TYPES = [
  'TYPE_INVALID',
  'TYPE_BOOL',
  'TYPE_UINT8',
  'TYPE_UINT16',
  'TYPE_UINT32',
  'TYPE_UINT64',
  'TYPE_INT8',
  'TYPE_INT16',
  'TYPE_INT32',
  'TYPE_INT64',
  'TYPE_FP16',
  'TYPE_FP32',
  'TYPE_FP64',
  'TYPE_STRING',
  'TYPE_BF16',
] as const;
const KINDS = ['KIND_AUTO', 'KIND_GPU', 'KIND_CPU', 'KIND_MODEL'] as const;
const FORMATS = ['FORMAT_NONE', 'FORMAT_NHWC', 'FORMAT_NCHW'] as const;
const CONTROLS = [
  'CONTROL_SEQUENCE_START',
  'CONTROL_SEQUENCE_READY',
  'CONTROL_SEQUENCE_END',
  'CONTROL_SEQUENCE_CORRID',
] as const;

export type Type =
  | 'string'
  | 'integer'
  /** From 0 to the most that 32 bits hold with a sign. */
  | 'count'
  /** From 0, in 64 bits. */
  | 'unsigned'
  | 'bool'
  | { enum: readonly string[] }
  | { list: Type }
  | { map: Type }
  | { message: Schema };
export type Schema = { readonly [field: string]: Type };

const message = <const Fields extends Schema>(fields: Fields): { message: Fields } => ({
  message: fields,
});
const listOf = <const Fields extends Schema>(fields: Fields): { list: { message: Fields } } => ({
  list: message(fields),
});
const INTEGERS = { list: 'integer' } as const;
const COUNTS = { list: 'count' } as const;

const TENSORS = listOf({
  name: 'string',
  data_type: { enum: DATA_TYPES },
  format: { enum: FORMATS },
  dims: INTEGERS,
  reshape: message({ shape: INTEGERS }),
  label_filename: 'string',
  is_shape_tensor: 'bool',
  allow_ragged_batch: 'bool',
  optional: 'bool',
});
const ACCELERATORS = listOf({ name: 'string', parameters: { map: 'string' } });

export const CONFIG_SCHEMA = {
  name: 'string',
  platform: 'string',
  backend: 'string',
  runtime: 'string',
  default_model_filename: 'string',
  max_batch_size: 'count',
  input: TENSORS,
  output: TENSORS,
  batch_input: listOf({ target_name: { list: 'string' } }),
  dynamic_batching: message({
    preferred_batch_size: COUNTS,
    max_queue_delay_microseconds: 'unsigned',
    default_queue_policy: message({ max_queue_size: 'unsigned' }),
  }),
  sequence_batching: message({
    max_sequence_idle_microseconds: 'unsigned',
    direct: message({ max_queue_delay_microseconds: 'unsigned' }),
    oldest: message({
      max_candidate_sequences: 'count',
      max_queue_delay_microseconds: 'unsigned',
    }),
    control_input: listOf({
      name: 'string',
      control: listOf({
        kind: { enum: CONTROLS },
        int32_false_true: INTEGERS,
        data_type: { enum: DATA_TYPES },
      }),
    }),
    state: listOf({ input_name: 'string', output_name: 'string' }),
  }),
  ensemble_scheduling: message({
    step: listOf({
      model_name: 'string',
      model_version: 'integer',
      input_map: { map: 'string' },
      output_map: { map: 'string' },
    }),
  }),
  instance_group: listOf({
    name: 'string',
    count: 'count',
    kind: { enum: KINDS },
    gpus: COUNTS,
    passive: 'bool',
  }),
  version_policy: message({
    latest: message({ num_versions: 'unsigned' }),
    all: message({}),
    specific: message({ versions: INTEGERS }),
  }),
  optimization: message({
    execution_accelerators: message({
      gpu_execution_accelerator: ACCELERATORS,
      cpu_execution_accelerator: ACCELERATORS,
    }),
    input_pinned_memory: message({ enable: 'bool' }),
    output_pinned_memory: message({ enable: 'bool' }),
  }),
  parameters: { map: message({ string_value: 'string' }) },
} as const satisfies Schema;

type ValueOf<T> = T extends { message: infer Fields }
  ? { -readonly [Name in keyof Fields]?: ValueOf<Fields[Name]> }
  : T extends { list: infer Item }
    ? ValueOf<Item>[]
    : T extends { map: infer Item }
      ? Record<string, ValueOf<Item>>
      : T extends { enum: readonly (infer Name)[] }
        ? Name
        : T extends 'string'
          ? string
          : T extends 'bool'
            ? boolean
            : number;

/** Any field may be absent. */
export type TritonConfig = ValueOf<{ message: typeof CONFIG_SCHEMA }>;
export type TensorConfig = ValueOf<typeof TENSORS>[number];
export type DataType = (typeof DATA_TYPES)[number];
export type InstanceGroup = NonNullable<TritonConfig['instance_group']>[number];
export type VersionPolicy = NonNullable<TritonConfig['version_policy']>;
export type EnsembleStep = NonNullable<
  NonNullable<TritonConfig['ensemble_scheduling']>['step']
>[number];

const PLATFORM_BACKENDS = new Map([
  ['onnxruntime_onnx', 'onnxruntime'],
  ['tensorrt_plan', 'tensorrt'],
  ['tensorflow_savedmodel', 'tensorflow'],
  ['tensorflow_graphdef', 'tensorflow'],
  ['pytorch_libtorch', 'pytorch'],
]);

/** A config may name its backend, its platform, both, or neither. An ensemble's is `ensemble`. */
export function backendOf({ backend, platform = '' }: TritonConfig): string | undefined {
  return backend || PLATFORM_BACKENDS.get(platform) || platform || undefined;
}
