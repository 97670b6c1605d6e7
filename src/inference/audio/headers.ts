// What an audio file says of itself. The library works without a pause, and its time grows with the
// square of the number of tags. So it collects none, and the file ends for it after so many reads.

import { loadLibrary } from '../../formats/files/library.js';
import type * as Metadata from 'music-metadata';
import type * as Tokens from 'strtok3';

const MOST_READS = 2 ** 16;

/** Empty for a file that is not understood. The duration can fall short, where it is found by counting frames. */
export async function formatOf(file: Uint8Array): Promise<Partial<Metadata.IFormat>> {
  const { parseFromTokenizer } = await loadLibrary<typeof Metadata>('music-metadata');
  const { fromBuffer, EndOfStreamError } = await loadLibrary<typeof Tokens>('strtok3');
  const reader = fromBuffer(file);
  let reads = 0;
  for (const name of ['readBuffer', 'peekBuffer'] as const) {
    const read = reader[name].bind(reader);
    reader[name] = (...args) =>
      ++reads > MOST_READS ? Promise.reject(new EndOfStreamError()) : read(...args);
  }
  return parseFromTokenizer(reader, { duration: true, skipCovers: true, observer: dropTags }).then(
    ({ format }) => format,
    () => ({}),
  );
}

/** No option leaves the tags out, but an observer is handed what collects them. */
function dropTags({ metadata }: Metadata.IMetadataEvent): void {
  Object.assign(metadata, { addTag: () => undefined });
}
