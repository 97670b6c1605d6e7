// Whether a request to a model of tensors is a table. Nothing that is a valid tensor is taken for one.

import { isRecord } from '../../../formats/values/record.js';
import { decodeText } from '../../../formats/values/text.js';
import type { Cost } from '../../../sdk/handler/cost.js';
import { invalidInput } from '../../../sdk/handler/errors.js';
import type { OnnxModel } from '../model.js';
import { csvTable } from './csv.js';
import { widthOf, type Table } from './table.js';

const isScalar = (value: unknown): boolean => value === null || typeof value !== 'object';
const isFlatList = (value: unknown): value is unknown[] =>
  Array.isArray(value) && value.length > 0 && isScalar(value[0]);

/** For a body that is not JSON: it is CSV if it has a line after its first, or if its type says so. */
export function tableInText(input: unknown, contentType: string, cost: Cost): Table | undefined {
  const text = input instanceof Uint8Array ? decodeText(input) : String(input);
  const isStated = /csv|tab-separated/i.test(contentType);
  if (text === undefined)
    return invalidInput('the body is not valid JSON or CSV: its bytes are not UTF-8 text');
  return isStated || /^[^[{].*[\r\n]/.test(text.trim()) ? csvTable(text, cost) : undefined;
}

/** Records, one record, a list for each column, or one row of a matrix. */
export function tableInJson(
  body: unknown,
  model: OnnxModel,
  hasColumns: boolean,
): Table | undefined {
  const { inputs } = model;
  if (Array.isArray(body) && isRecord(body[0])) return tableOf(body);
  if (isFlatList(body)) {
    const [{ name = '', dims = [] } = {}] = inputs;
    const isRow = inputs.length === 1 && dims.length === 2 && body.length === dims[1];
    return isRow ? tableOf([{ [name]: body }]) : undefined;
  }
  if (!isRecord(body)) return undefined;
  const values = Object.values(body);
  if (values.length === 0 || !values.every((value) => isScalar(value) || isFlatList(value)))
    return undefined;
  const named = inputs.filter(({ name }) => Object.hasOwn(body, name));
  const isRow = ({ name, dims }: (typeof inputs)[number]): boolean =>
    isScalar(body[name]) || (dims.length === 2 && dims[1] !== 1);
  if (named.length > 0 ? named.every(isRow) : values.every(isScalar)) return tableOf([body]);
  const areColumns = named.every((spec) => widthOf(spec) === 1) && values.every(isFlatList);
  const lacksRank =
    named.length > 0
      ? named.some(({ dims }) => dims.length === 2)
      : hasColumns || inputs.length > 1;
  return areColumns && lacksRank ? columnsOf(body as Record<string, unknown[]>) : undefined;
}

function tableOf(records: unknown[]): Table {
  const names = new Set<string>();
  records.forEach((record, row) => {
    if (!isRecord(record)) invalidInput(`row ${row + 1} is not an object, as the first is`);
    for (const name in record) names.add(name);
  });
  const listed = [...names];
  return {
    names: listed,
    rows: records.length,
    cell(row, column) {
      const [record, name] = [records[row] as Record<string, unknown>, listed[column] as string];
      if (Object.hasOwn(record, name)) return record[name];
      throw new Error('it is absent. A missing value is null');
    },
  };
}

function columnsOf(body: Record<string, unknown[]>): Table {
  const columns = Object.values(body);
  const rows = columns[0]?.length ?? 0;
  if (columns.some(({ length }) => length !== rows)) invalidInput('its lists differ in length');
  return { names: Object.keys(body), rows, cell: (row, column) => columns[column]?.[row] };
}
