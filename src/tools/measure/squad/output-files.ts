// The files that BERT's run_squad writes, and that SQuAD's official scripts read.

import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  openSync,
  realpathSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { stringifyJson } from '../../../formats/values/json-write.js';
import { makeFolder } from '../../../formats/files/make-folder.js';
import type { Prediction } from './prediction.js';

export type WriteFiles = (predictions: [id: string, Prediction][]) => void;

/** Finds what is wrong with the folder now, and not after the last answer. */
export function prepareOutputFiles(dir: string, isVersion2: boolean, input?: string): WriteFiles {
  const files: [path: string, field: keyof Prediction][] = [
    [join(dir, 'predictions.json'), 'text'],
    [join(dir, 'nbest_predictions.json'), 'nbest'],
  ];
  const odds = join(dir, 'null_odds.json');
  if (isVersion2) files.push([odds, 'nullOdds']);
  try {
    makeFolder(dir);
    accessSync(dir, constants.W_OK);
    for (const [path] of files.filter(([path]) => existsSync(path))) {
      if (input && realpathSync(path) === realpathSync(input))
        throw new Error(`that would overwrite the questions in ${input}`);
      closeSync(openSync(path, 'r+'));
    }
  } catch (cause) {
    throw new Error(`Cannot write to ${dir}: ${(cause as Error).message}`, { cause });
  }

  return (predictions) => {
    for (const [path, field] of files) {
      // An object would sort ids that are numbers.
      const byId = new Map(predictions.map(([id, prediction]) => [id, prediction[field]]));
      writeFileSync(path, `${stringifyJson(byId, { indent: 4 })}\n`);
    }
    console.error(`Wrote ${files.map(([path]) => path).join(', ')}`);
    if (!isVersion2 && existsSync(odds))
      console.error(`warning: ${odds} is from an earlier run, and does not go with these`);
  };
}
