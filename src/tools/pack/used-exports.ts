// Which of our exports a bundle's code refers to. Its header lists only the modules, and each
// module's stand-in declares every export, used or not.

import { TASKS, taskOfHandler } from '../../../handlers/catalogue.js';
import type { Task } from '../../../handlers/task.js';

const HANDLERS = 'torchserve-node/handlers';
const TWINS = {
  image_classifier: ['VisionHandler', 'ImageClassifier', 'ObjectDetector', 'ImageSegmenter'],
  text_classifier: ['TextHandler', 'TextClassifier'],
};
const SOURCE_MAP = /^\/\/# sourceMappingURL=.*$/m;
/** esbuild puts a comment with its name above each module's code. A stand-in ends where it asks the worker. */
const STAND_INS = /^\/\/ host:torchserve-node.*\n[^]*?\.modules\.get\(.*\n/gm;

/** The bundle without what the bundler added. */
function ownCodeOf(bundle: string): string {
  return bundle.replace(SOURCE_MAP, '').replace(STAND_INS, '');
}

export function usesExport(bundle: string, module: string, name: string): boolean {
  const standIn = bundle.match(STAND_INS)?.find((text) => text.startsWith(`// host:${module}\n`));
  // esbuild numbers a variable whose name is taken, as in `{ pool: pool2 }`.
  const declared = new RegExp(`[{,] ${name}(?:: (\\w+))?(?:,| })`).exec(standIn ?? '');
  if (!standIn || !declared) return false;

  const code = ownCodeOf(bundle);
  const asVariable = new RegExp(`(?<![\\w$.'"])${declared[1] ?? name}(?![\\w$:'"])`);
  // After `require` or `import()`, the exports are properties of an object.
  const isObject = standIn.includes('__export(');
  return asVariable.test(code) || (isObject && new RegExp(`\\b${name}\\b`).test(code));
}

/** The built-ins that it wraps. One whose name is worked out may be any that the code names. */
export function borrowedTasks(bundle: string): Task[] {
  if (!usesExport(bundle, HANDLERS, 'wrapBuiltIn')) return [];
  const code = ownCodeOf(bundle);
  return TASKS.filter(({ handler }) => code.includes(`"${handler}"`));
}

/** Built-ins that read the same kind of request as the classes that it extends. */
export function twinnedTasks(bundle: string): Task[] {
  return Object.entries(TWINS)
    .filter(([, names]) => names.some((name) => usesExport(bundle, HANDLERS, name)))
    .flatMap(([handler]) => taskOfHandler(handler) ?? []);
}
