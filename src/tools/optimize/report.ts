// What `optimize` found, as data and as text.

import type { Measure } from '../../../handlers/task.js';
import type { Layout } from './bench.js';
import { nameOf, type Tuning } from './layout.js';
import type { SampleSets } from './samples.js';
import type { Variant } from './search.js';

/** What `--json` prints, so fields may be added but never changed. */
export interface Report {
  out: string;
  /** The name of the variant that was written. */
  chosen: string;
  /** False if that is the original. */
  changed: boolean;
  measure: Measure;
  minAgreement: number;
  samples: { calibrating: number; judging: number; source: SampleSets['source'] };
  /** What `speed` counts in a second. */
  unit: 'requests' | 'tokens';
  variants: VariantReport[];
  layout: Layout;
  layouts: Tuning['tried'];
  notes: string[];
}

export interface VariantReport {
  name: string;
  passes: boolean;
  speed: number | null;
  speedup: number | null;
  bytes: number | null;
  memoryBytes: number | null;
  agreement: number | null;
  /** The agreement in words, or why there is none. */
  detail: string;
  /** How its answers in a batch compare with its own alone, if they differ. */
  batchDependence: string | null;
}

export function variantReport(
  { name, passes, measured, fault = '' }: Variant,
  rate: number,
): VariantReport {
  return {
    name,
    passes,
    speed: measured ? rate * measured.gain : null,
    speedup: measured?.gain ?? null,
    bytes: measured?.bytes ?? null,
    memoryBytes: measured?.memory ?? null,
    agreement: measured?.agreement.value ?? null,
    detail: measured?.agreement.text ?? fault,
    batchDependence: measured?.inBatch?.text ?? null,
  };
}

export function reportText(report: Report): string {
  const { variants, samples, minAgreement, unit, layouts, chosen } = report;
  const megabytes = (bytes: number | null): string =>
    bytes === null ? '' : (bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0);
  const rows = variants.map((variant, at) => [
    variant.name,
    variant.speed?.toFixed(1) ?? '',
    variant.speedup?.toFixed(2) ?? '',
    megabytes(variant.bytes),
    megabytes(variant.memoryBytes),
    at === 0 ? '' : variant.passes ? 'passes' : 'fails',
    at === 0 ? '' : variant.detail,
  ]);
  const head = ['Variant', `Speed, ${unit}/s`, 'Times', 'Size, MB', 'Memory, MB', '', 'Agreement'];
  const written = variants.find(({ name }) => name === chosen) as VariantReport;
  const whose = {
    yours: 'your',
    'built-in': 'the built-in',
    'yours and built-in': 'your and the built-in',
  }[samples.source];
  return [
    ...tableOf([head, ...rows]),
    '',
    `A variant passes at an agreement of ${minAgreement}. It was measured on ${samples.judging} of ${whose} samples, and ${samples.calibrating} others calibrated.`,
    ...report.notes,
    ...(written.batchDependence
      ? [
          `An answer can depend a little on the rest of its batch. Beside its own answers alone: ${written.batchDependence}.`,
        ]
      : []),
    '',
    ...tableOf([
      ['Layout', 'Times', ''],
      ...layouts.map((layout) => [
        nameOf(layout),
        layout.gain.toFixed(2),
        layout.agrees ? '' : 'changes the answers',
      ]),
    ]),
    '',
    report.changed
      ? `Wrote ${report.out}: ${chosen}, on ${nameOf(report.layout)}.`
      : `${whyNone(variants)} Wrote ${report.out} with the original weights, on ${nameOf(report.layout)}.`,
  ].join('\n');
}

function whyNone([, ...others]: VariantReport[]): string {
  if (others.length === 0)
    return 'No recipe suits this model: it has no float32 products or convolutions of any size.';
  return others.some(({ passes }) => passes)
    ? 'None that passed beats the original.'
    : 'None passed.';
}

/** A column of numbers is set to the right. */
function tableOf(rows: string[][]): string[] {
  const columns = (rows[0] ?? []).map((_, at) => rows.map((row) => row[at] ?? ''));
  const padded = columns.map((cells) => {
    const width = Math.max(...cells.map(({ length }) => length));
    const isNumbers = cells.slice(1).every((cell) => /^[\d.]*$/.test(cell));
    return cells.map((cell) => (isNumbers ? cell.padStart(width) : cell.padEnd(width)));
  });
  return rows.map((_, at) =>
    padded
      .map((cells) => cells[at])
      .join('  ')
      .trimEnd(),
  );
}
