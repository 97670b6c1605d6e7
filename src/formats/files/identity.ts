import { statSync } from 'node:fs';

/**
 * Changes whenever one of the files is written to or replaced. No program can set a file's change
 * time back, and reading the files to hash them would take as long as loading a model does.
 */
export function identityOf(files: readonly string[]): string {
  return files
    .map((file) => statSync(file, { bigint: true }))
    .map(({ ino, size, mtimeNs, ctimeNs }) => `${ino} ${size} ${mtimeNs} ${ctimeNs}`)
    .join('\n');
}
