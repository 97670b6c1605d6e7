// Which of a hub repository's configs and tokenizers belong to one of its ONNX files.

import { join, posix } from 'node:path';
import { companionFiles } from '../../../../handlers/catalogue.js';
import { sentenceModuleFiles } from '../../../formats/model-dir/sentence-modules.js';
import type { Snapshot } from './snapshot.js';

/** A repository may hold several models, each in a folder, so those of two folders are never mixed. */
export async function linkCompanions(
  snapshot: Snapshot,
  graph: string,
  dir: string,
): Promise<void> {
  const heldBy = (folder: string, names = companionFiles()): string[] =>
    names.filter((name) => snapshot.has(posix.join(folder, name)));
  let home = posix.dirname(graph);
  if (posix.basename(home) === 'onnx') home = posix.dirname(home);
  while (home !== '.' && heldBy(home).length === 0) home = posix.dirname(home);

  const linked = new Set<string>();
  for (const wanted of [companionFiles, () => sentenceModuleFiles(dir)]) {
    for (const name of heldBy(home, wanted())) {
      if (!linked.has(name)) await snapshot.link(posix.join(home, name), join(dir, name));
      linked.add(name);
    }
  }
  const unused = heldBy('.').filter((name) => !linked.has(name));
  if (unused.length > 0) {
    console.error(
      `warning: ${graph} is served with the files in ${home}/, and without the repository's ${unused.join(', ')}`,
    );
  }
}
