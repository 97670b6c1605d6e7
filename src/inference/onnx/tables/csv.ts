// CSV with a header, as pandas, spreadsheets and people write it.

import { createRequire } from 'node:module';
import type * as Csv from 'csv-parse/sync';
import type { TensorType } from '../../../formats/tensor/tensor.js';
import type { Cost } from '../../../sdk/handler/cost.js';
import { invalidInput, messageOf } from '../../../sdk/handler/errors.js';
import type { Table } from './table.js';

const DELIMITERS = [',', ';', '\t', '|'];
/** Excel reads and writes this line above the header. */
const STATED_DELIMITER = /^\s*"?sep=(.)"?\s*[\r\n]/i;
/** Where a number belongs, pandas takes these for none. */
const MISSING = /^(|#?n\/a|#?na|<na>|-?nan|null|none)$/i;
/** In a column of texts too, pandas takes these for none. But NA is also Namibia. */
const DOUBTFUL = /^(#?N\/A|n\/a|#?NA|<NA>|NaN|nan|NULL|null|None)$/;
const THOUSANDS = /^[+-]?[1-9]\d{0,2}\.\d{3}$/;
const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const INFINITY = /^[+-]?inf(inity)?$/i;

/** @throws PredictionException with 400 */
export function csvTable(whole: string, cost: Cost): Table {
  const [lead = '', stated] = STATED_DELIMITER.exec(whole) ?? [];
  const text = whole.slice(lead.length).replace(/^\s*[\r\n]/, '');
  const [firstLine = ''] = text.replace(/"[^"]*"/g, '""').split(/[\r\n]/, 1);
  const countOf = (mark: string): number => firstLine.split(mark).length;
  const delimiter = stated ?? DELIMITERS.reduce((a, b) => (countOf(b) > countOf(a) ? b : a));
  let lines = 0;
  for (let at = 0; at < text.length; at++) if (text[at] === '\n' || text[at] === '\r') lines++;
  cost.check('objects', lines, 'Each line counts as one, or as two if it ends in CRLF');

  // Spaces around the header's names show that all cells are padded.
  const isPadded = firstLine.split(delimiter).some((name) => name !== name.trim());
  const [names = [], ...rows] = recordsOf(text, delimiter, isPadded);
  rows.forEach(({ length }, row) => {
    if (length !== names.length)
      invalidInput(
        `row ${row + 1} of the CSV has ${length} cells, and its header has ${names.length}`,
      );
  });
  if (
    names.length > 0 &&
    names.every((name) => NUMBER.test(name)) &&
    !['0', '1'].every((name) => names.includes(name))
  )
    invalidInput(
      'the first line of the CSV holds numbers, and must be a header that names the columns',
    );

  let quoted: string[][] | undefined;
  const isQuoted = (row: number, column: number): boolean =>
    (quoted ??= recordsOf(text, delimiter, isPadded, true))[row + 1]?.[column] === '"';
  const numberOf = numberReader(delimiter === ';', rows);
  return {
    names,
    rows: rows.length,
    cell(row, column, type) {
      const cell = rows[row]?.[column] as string;
      if (type !== 'string') return numberOf(cell.trim(), type);
      if (DOUBTFUL.test(cell) && !isQuoted(row, column))
        throw new Error(
          `${cell} may be a text or a missing value. Put the text in quotes, or leave the cell empty`,
        );
      if (isPadded || cell === cell.trim() || isQuoted(row, column)) return cell;
      throw new Error(
        `${JSON.stringify(cell.slice(0, 40))} has spaces around it, which may or may not be part of it. Remove them, or put the cell in quotes`,
      );
    },
  };
}

/** @param marksQuoted Each cell that is in quotes becomes one quote. It is several times slower. */
function recordsOf(
  text: string,
  delimiter: string,
  trim: boolean,
  marksQuoted = false,
): string[][] {
  const { parse } = createRequire(import.meta.url)('csv-parse/sync') as typeof Csv;
  try {
    const records = parse(text, {
      delimiter,
      trim,
      cast: marksQuoted && ((cell, { quoting }) => (quoting && !cell.startsWith('"') ? '"' : cell)),
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_column_count: true,
      relax_quotes: true,
      skip_empty_lines: true,
    });
    const hasOneColumn = records[0]?.length === 1;
    return records.filter(
      ([first = '', second]) =>
        second !== undefined || first.trim() !== '' || (hasOneColumn && first === ''),
    );
  } catch (error) {
    return invalidInput(`the CSV cannot be read: ${messageOf(error).slice(0, 200)}`);
  }
}

/** @param takesCommas Where cells are parted by semicolons, a comma can be the decimal mark. */
function numberReader(
  takesCommas: boolean,
  rows: string[][],
): (cell: string, type: TensorType) => unknown {
  let mark: string | undefined;
  let hasDecimalPoints: boolean | undefined;
  const showsPoint = (cell: string): boolean =>
    cell.includes('.') && NUMBER.test(cell.trim()) && !THOUSANDS.test(cell.trim());
  return (cell, type) => {
    const number = takesCommas ? cell.replace(',', '.') : cell;
    if (!NUMBER.test(number)) {
      if (MISSING.test(cell)) return null;
      if (/^(true|false)$/i.test(cell)) return /^t/i.test(cell);
      if (INFINITY.test(cell)) return cell.startsWith('-') ? -Infinity : Infinity;
      throw new Error(`${JSON.stringify(cell.slice(0, 40))} is not a number`);
    }
    const own = takesCommas ? /[.,]/.exec(cell)?.[0] : undefined;
    if (own && (mark ??= own) !== own)
      throw new Error(
        `${cell} has a "${own}" where other numbers have a "${mark}", so one of the two may mark thousands`,
      );
    if (takesCommas && THOUSANDS.test(cell) && !(hasDecimalPoints ??= rows.flat().some(showsPoint)))
      throw new Error(
        `the "." in ${cell} may mark thousands, since the cells are parted by semicolons. Leave it out, or write a decimal comma`,
      );
    return type.endsWith('int64') && /^-?\d{1,20}$/.test(cell) ? BigInt(cell) : Number(number);
  };
}
