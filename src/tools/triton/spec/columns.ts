// A spec's named columns, and the tensors that they become.

import { isRecord } from '../../../formats/values/record.js';
import { DATA_TYPES, type DataType, type TensorConfig } from '../pbtxt/config-schema.js';
import { Section } from './section.js';

export interface Column {
  name: string;
  type: DataType;
  width: number;
  isList: boolean;
}

const ALIASES = new Map([
  ['float16', 'fp16'],
  ['float32', 'fp32'],
  ['float64', 'fp64'],
  ['bfloat16', 'bf16'],
  ['half', 'fp16'],
  ['double', 'fp64'],
  ['long', 'int64'],
  ['str', 'string'],
  ['object', 'string'],
  ['bytes', 'string'],
]);
// A bare `float` or `int` is left out: it has 64 bits in NumPy, and 32 in PyTorch.
const DTYPES =
  'bool, string, float16, float32, float64, bfloat16, or int or uint with 8, 16, 32 or 64';

/** NumPy's, PyTorch's, TensorFlow's or Triton's name. */
function dataTypeOf(value: unknown): DataType | undefined {
  const name = String(value)
    .toLowerCase()
    .replace(/^(type_|(np|numpy|torch|tf)\.)/, '');
  return DATA_TYPES.slice(1).find(
    (type) => type === `TYPE_${(ALIASES.get(name) ?? name).toUpperCase()}`,
  );
}

/** A mapping from each name to a dtype or to `{dtype, width, list}`, or a list of those with `name`. */
export function readColumns(model: Section, key: string): Column[] {
  const given = model.raw(key) ?? model.missing(key);
  const entries: [string | undefined, unknown][] = Array.isArray(given)
    ? given.map((item) => [undefined, item])
    : Object.entries(isRecord(given) ? given : {});
  if (entries.length === 0)
    throw new Error(`${model.where}: ${key} must name columns, as in "age: float32"`);
  return entries.map(([name, value], index) =>
    readColumn(value, `${model.where}: ${key}: ${name ?? `item ${index + 1}`}`, name),
  );
}

export function readColumn(value: unknown, where: string, name: string | undefined): Column {
  const section = new Section(isRecord(value) ? value : { dtype: value }, where);
  const column = {
    name: (name ?? section.text('name')) || section.missing('name'),
    type: section.optional('dtype', DTYPES, dataTypeOf) ?? section.missing('dtype'),
    width: section.whole('width', 1) ?? 1,
    isList: section.flag('list') ?? false,
  };
  section.refuseOthers();
  return column;
}

/** With batching, Triton adds the leading -1 itself. */
export function tensorsOf(columns: Column[], batched: boolean, where: string): TensorConfig[] {
  return columns.flatMap(({ name, type, width, isList }): TensorConfig[] => {
    if (!isList) return [{ name, data_type: type, dims: batched ? [width] : [-1, width] }];
    if (batched)
      throw new Error(
        `${where}: the list column ${name} has more values than rows, so Triton cannot batch it. Leave max_batch_size out.`,
      );
    return [
      { name: `${name}__values`, data_type: type, dims: [-1, width] },
      { name: `${name}__nnzs`, data_type: 'TYPE_INT64', dims: [-1, 1] },
    ];
  });
}
