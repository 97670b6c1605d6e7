// What a handler's project keeps beside the model, and a server has no use for. A name alone never
// condemns data: `labels.test.json` and `test/picture.png` stay.

import { posix } from 'node:path';
import type { Contents } from './archive/contents.js';

const CODE = String.raw`\.[cm]?[jt]sx?`;
const TEST_FOLDER = /(^|\/)__(tests|snapshots|mocks)__\//;
const PROJECT_FILES = [
  new RegExp(String.raw`\.(test|spec)(-d)?${CODE}(\.(snap|snapshot|map))?$`),
  new RegExp(String.raw`(^|/)(tests?|spec)/.*${CODE}(\.(snap|snapshot|map))?$`),
  new RegExp(String.raw`(^|/)(vitest|jest)\.(config|setup|workspace)(${CODE}|\.json)$`),
  /\.(test|spec)\.(py|snap)$/,
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|(yarn|bun|deno)\.lock|bun\.lockb)$/,
  // The copy of this package that `init` writes.
  /(^|\/)torchserve-node-\d[^/]*\.tgz$/,
];
const NAMES_SHOWN = 8;

/** Removes those files, other than the `named` ones, and returns their names. */
export function leaveOutProjectFiles(contents: Contents, named: string[]): string[] {
  const kept = named.map((name) => posix.normalize(name));
  // A handler or a model that lives in a test folder may read what lies beside it.
  const isBesideKept = (name: string): boolean =>
    kept.some((file) => TEST_FOLDER.test(file) && name.startsWith(`${posix.dirname(file)}/`));
  const isProjectFile = (name: string): boolean =>
    PROJECT_FILES.some((pattern) => pattern.test(name)) ||
    (TEST_FOLDER.test(name) && !isBesideKept(name));

  const names = contents.names.filter((name) => !kept.includes(name) && isProjectFile(name));
  for (const name of names) contents.delete(name);
  return names;
}

export function leftOutMessage(names: string[]): string {
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '';
  return `Leaving out ${names.slice(0, NAMES_SHOWN).join(', ')}${more}. To keep a file, name it with --extra-files.`;
}
