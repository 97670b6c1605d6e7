import { compareSides, type CompareOptions } from './compare-sides.js';
import { reportText } from './report-text.js';
import { readSamples } from './samples.js';
import type { Side } from './side.js';
import { openSide, type SideOptions } from './sides/open-side.js';

export interface CommandOptions extends CompareOptions, SideOptions {
  oldToken?: string;
  newToken?: string;
  oldKeyFile?: string;
  newKeyFile?: string;
  contentType?: string;
  json?: boolean;
}

/** Compares the two on the samples, and prints the report. Returns whether they agree. */
export async function compare(
  old: string | URL,
  next: string | URL,
  paths: readonly string[],
  options: CommandOptions,
): Promise<boolean> {
  const samples = readSamples(paths, options.contentType);
  const opened: Side[] = [];
  const open = async (argument: string | URL, token?: string, keyFile?: string): Promise<Side> => {
    const side = await openSide(argument, {
      ...options,
      ...((token || keyFile) && { token, keyFile }),
    });
    opened.push(side);
    return side;
  };
  try {
    const report = await compareSides(
      await open(old, options.oldToken, options.oldKeyFile),
      await open(next, options.newToken, options.newKeyFile),
      samples,
      { ...options, progress: true },
    );
    // The workers' last lines go before the report, and not into it.
    await Promise.all(opened.splice(0).map((side) => side.close()));
    console.log(options.json ? JSON.stringify(report, null, 2) : reportText(report));
    return report.agrees;
  } finally {
    await Promise.all(opened.map((side) => side.close()));
  }
}
