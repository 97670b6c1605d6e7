// A table's columns, matched to a model's inputs by name.

import { toTensor } from '../../../formats/tensor/to-tensor.js';
import type { TensorType } from '../../../formats/tensor/tensor.js';
import { invalidInput, messageOf, PredictionException } from '../../../sdk/handler/errors.js';
import type { OnnxModel, Tensors, TensorSpec } from '../model.js';

const LISTED_NAMES = 12;
/** What XGBoost, scikit-learn and pandas put before the number of a column that has no name. */
const NUMBERED = ['f', 'x', ''];

export interface Table {
  names: readonly string[];
  rows: number;
  /** Null where it is missing. It throws if it cannot be read as that type. */
  cell(row: number, column: number, type: TensorType): unknown;
}

/** How many values an input takes for a row. Undefined if it does not take rows. */
export function widthOf({ dims }: TensorSpec): number | undefined {
  if (dims.length === 1) return typeof dims[0] === 'string' || dims[0] === 1 ? 1 : undefined;
  return dims.length === 2 && typeof dims[1] === 'number' ? dims[1] : undefined;
}

export const takesRows = ({ inputs }: OnnxModel): boolean => inputs.every(widthOf);

/**
 * @param columns From `handler.columns`: the names of the values of a model's only input.
 * @throws PredictionException with 400
 */
export function feedsFrom(table: Table, model: OnnxModel, columns: unknown): Tensors {
  if (table.rows === 0) invalidInput('the table has no rows');
  const find = finderFor(table.names);
  const optional = model.optionalInputs.filter(({ name }) => find(name) !== undefined);
  const feeds = [...model.inputs, ...optional].map((spec) => {
    const width =
      widthOf(spec) ?? invalidInput(`the input "${spec.name}" cannot come from a table`);
    const isOnly = model.inputs.length === 1 && spec === model.inputs[0];
    // A table may have a column that happens to be named as the input is, such as X.
    const hasParts = (): boolean =>
      columns
        ? checked(columns, spec, width).some((name) => find(name) !== undefined)
        : prefixIn(find) !== undefined;
    const isSpread =
      isOnly && (columns ?? width > 1) && (find(spec.name) === undefined || hasParts());
    const spread = (): string[] =>
      columns ? checked(columns, spec, width) : numberedNames(spec, width, table, find);
    const names = isSpread ? spread() : [spec.name];
    const places = names.map(
      (name) =>
        find(name) ??
        invalidInput(`the table has no column "${name}"; it has ${listOf(table.names)}`),
    );
    const [size] = spec.dims;
    if (typeof size === 'number' && size !== table.rows)
      invalidInput(`the table has ${table.rows} rows, and the model takes ${size} at a time`);
    const dims = spec.dims.length === 1 ? [table.rows] : [table.rows, width];
    return [
      spec.name,
      { ...valuesOf(table, places, width / places.length, spec.type), dims },
    ] as const;
  });
  return Object.fromEntries(feeds);
}

/** @param each How many values a cell holds. */
function valuesOf(table: Table, places: number[], each: number, type: TensorType): Tensors[string] {
  const valuesIn = (row: number, place: number): unknown[] => {
    const cell = table.cell(row, place, type);
    const values = Array.isArray(cell) ? cell : [cell];
    if (values.length !== each || values.some(Array.isArray))
      throw new Error(`it must hold ${each === 1 ? 'one value' : `a list of ${each} values`}`);
    return values.map((value) => storable(value, type));
  };
  const walk = (take: (values: unknown[]) => unknown): void => {
    for (let row = 0; row < table.rows; row++)
      for (const place of places) {
        try {
          take(valuesIn(row, place));
        } catch (error) {
          invalidInput(`in row ${row + 1}, "${table.names[place]}": ${messageOf(error)}`);
        }
      }
  };
  const all: unknown[] = [];
  walk((values) => values.forEach((value) => all.push(value)));
  try {
    return toTensor(all, type);
  } catch (error) {
    // A second pass finds the cell.
    walk((values) => toTensor(values, type));
    throw error;
  }
}

/** The converters' imputers know a missing text as the empty one. */
function storable(value: unknown, type: TensorType): unknown {
  if (type === 'string') return value ?? '';
  return typeof value === 'boolean' ? Number(value) : value;
}

/** skl2onnx names an input after its column, with an underscore for each character that C would not take. */
function finderFor(names: readonly string[]): (name: string) => number | undefined {
  const spellings = [
    (name: string) => name,
    (name: string) =>
      name
        .trim()
        .replace(/[^\p{L}\p{N}_+]/gu, '_')
        .replace(/^\d/, '_$&'),
  ];
  const tables = spellings.map((spell) => {
    const places = new Map<string, number>();
    names.forEach((name, at) => places.set(spell(name), places.has(spell(name)) ? NaN : at));
    return places;
  });
  return (name) => {
    const place = tables[0]?.get(name) ?? tables[1]?.get(name);
    return Number.isNaN(place) ? invalidInput(`the table has several columns "${name}"`) : place;
  };
}

function checked(columns: unknown, { name }: TensorSpec, width: number): string[] {
  const names = Array.isArray(columns) ? columns.map(String) : [];
  if (names.length === width && new Set(names).size === width) return names;
  throw new PredictionException(
    `handler.columns in the model's config must list ${width} different names, one for each value of "${name}"`,
    500,
  );
}

/** A graph does not name its matrix's columns, and taking them as they come could mix them up. */
function numberedNames(
  { name }: TensorSpec,
  length: number,
  table: Table,
  find: (name: string) => number | undefined,
): string[] {
  const prefix = prefixIn(find);
  if (prefix !== undefined) return Array.from({ length }, (_, at) => `${prefix}${at}`);
  return invalidInput(
    `the model takes ${length} values a row as "${name}", and does not say which is which of ${listOf(table.names)}. ` +
      `List their names in the order of training as "columns" under "handler:" in its config, or name them f0 to f${length - 1}, or send the rows as JSON lists`,
  );
}

function prefixIn(find: (name: string) => number | undefined): string | undefined {
  return NUMBERED.find((start) => [0, 1].every((at) => find(`${start}${at}`) !== undefined));
}

function listOf(names: readonly string[]): string {
  const shown = names.slice(0, LISTED_NAMES).map((name) => JSON.stringify(name.slice(0, 40)));
  return (
    shown.join(', ') +
    (names.length > shown.length ? ` and ${names.length - shown.length} more` : '')
  );
}
