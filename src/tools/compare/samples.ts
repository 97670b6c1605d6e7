// A SAMPLE argument: a request file, a folder of them, or a `.jsonl` file with one JSON body a line.

import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson } from '../../formats/values/json-read.js';
import { decodeText } from '../../formats/values/text.js';

export interface Sample {
  /** Its file, with the line's number for a `.jsonl` file. */
  name: string;
  body: Buffer;
  /** Empty for none. */
  contentType: string;
}

const JSON_TYPE = 'application/json';
/** What editors, archivers and file managers leave in a folder. */
const LITTER = /^\.|~$|^(thumbs\.db|desktop\.ini|__MACOSX)$/i;
const inNaturalOrder = new Intl.Collator('en', { numeric: true }).compare;

/** Without `contentType`, a JSON file or line has JSON's, and any other file none, as with `curl -T`. */
export function readSamples(paths: readonly string[], contentType?: string): Sample[] {
  return paths.flatMap((path) => {
    const samples = samplesAt(path, []);
    if (samples.length === 0) throw new Error(`${path} holds no samples`);
    return samples.map((sample) => ({ ...sample, contentType: contentType ?? sample.contentType }));
  });
}

function samplesAt(path: string, parents: readonly string[]): Sample[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(`There is no sample file or folder ${path}`);
  if (stats.isDirectory()) {
    const real = realpathSync(path);
    if (parents.includes(real)) return [];
    return readdirSync(path)
      .filter((name) => !LITTER.test(name))
      .sort(inNaturalOrder)
      .flatMap((name) => samplesAt(join(path, name), [...parents, real]));
  }
  // Reading a pipe that lies in a folder would wait for ever.
  if (!stats.isFile() && parents.length > 0) return [];

  const body = readFileSync(path);
  if (/\.(jsonl|ndjson)$/i.test(path)) return linesOf(path, body);
  if (!/\.json$/i.test(path)) return [{ name: path, body, contentType: '' }];
  // The Python worker cannot read JSON that has a byte-order mark.
  const text = decodeText(body);
  return [
    { name: path, body: text === undefined ? body : Buffer.from(text), contentType: JSON_TYPE },
  ];
}

function linesOf(path: string, bytes: Buffer): Sample[] {
  const text = decodeText(bytes);
  if (text === undefined || text.includes('\0'))
    throw new Error(`${path} is not UTF-8 text. Save it as UTF-8.`);
  return text.split(/\r\n?|\n/).flatMap((untrimmed, index) => {
    // This takes the byte-order marks of files that were joined, too.
    const line = untrimmed.trim();
    if (line === '') return [];
    try {
      parseJson(line);
    } catch (cause) {
      throw new Error(
        `Line ${index + 1} of ${path} is not JSON (${(cause as Error).message}). A .jsonl file has one whole JSON body on each line.`,
        { cause },
      );
    }
    return [{ name: `${path}:${index + 1}`, body: Buffer.from(line), contentType: JSON_TYPE }];
  });
}
