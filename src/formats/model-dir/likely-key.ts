// What a person meant by a key that has no effect where it stands.

import leven from 'leven';
import { FRONTEND_KEYS, OWN_SECTIONS } from './config-keys.js';
import { SETTING_NAMES } from './settings.js';

export interface Place {
  /** Absent at the top level. */
  section?: string;
  key: string;
}

/** What config.properties, the management API and other servers call the frontend's keys. */
const OTHER_NAMES: Record<string, string[]> = {
  minWorkers: ['workers', 'num_workers', 'initial_workers', 'default_workers_per_model'],
  batchSize: ['max_batch_size'],
  maxBatchDelay: ['batch_delay', 'max_delay'],
  responseTimeout: ['timeout', 'default_response_timeout'],
  startupTimeout: ['default_startup_timeout'],
  jobQueueSize: ['queue_size'],
};

/** Guesses for where the handler has not said what it reads. The list need not be complete. */
export const USUAL_HANDLER_SETTINGS = [
  ...['profile', 'labels', 'stack', 'topk', 'top_k', 'threshold', 'function_to_apply'],
  ...['imageSize', 'resize', 'mean', 'std', 'maxLength', 'pooling', 'normalize'],
  ...['max_new_tokens', 'max_length', 'do_sample', 'temperature', 'top_p', 'repetition_penalty'],
];

/** The nearest key in any section, if one is near enough to be a slip. */
export function likelyPlace(given: string, handlerSettings: Iterable<string>): Place | undefined {
  const [, section, name = given] = /^(handler|node)[._](.+)$/.exec(given) ?? [];
  const within = (place: string | undefined, keys: Iterable<string>): [string, Place][] =>
    [...keys].map((key) => [key, { section: place, key }]);
  const candidates = [
    ...within(undefined, [...FRONTEND_KEYS, ...OWN_SECTIONS]),
    ...within('node', SETTING_NAMES),
    ...within('handler', handlerSettings),
    ...Object.entries(OTHER_NAMES).flatMap(([key, names]) =>
      names.map((other): [string, Place] => [other, { key }]),
    ),
  ];
  const [nearest] = candidates
    .filter(([, place]) => section === undefined || place.section === section)
    .map(([spelling, place]) => ({ place, slips: slipsBetween(name, spelling) }))
    .filter(({ slips }) => slips < Infinity)
    .sort((a, b) => a.slips - b.slips);
  return nearest?.place;
}

export function suggestion({ section, key }: Place, from?: string): string {
  const where = section ? `, indented under "${section}:"` : ', at the top level';
  return `Did you mean ${key}${section === from ? '' : where}?`;
}

/** Infinity where they are different words. Case and separators count for less than a letter. */
function slipsBetween(given: string, known: string): number {
  if (given === known) return 0;
  const [a = '', b = ''] = [given, known].map((key) => key.toLowerCase().replace(/[\s_.-]/g, ''));
  const sorted = (word: string): string => word.split('').sort().join('');
  const distance = leven(a, b);
  // Two letters that changed places are one slip. In a short word, any other makes another word.
  const allowed = b.length >= 9 || sorted(a) === sorted(b) ? 2 : b.length >= 5 ? 1 : 0;
  return distance <= allowed ? distance + 0.5 : Infinity;
}
