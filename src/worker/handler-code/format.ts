// A handler bundle is one ES module whose first line says what the worker must lend it. `pack`
// writes these into archives, so every released version of this format has to keep loading.

const MARK = '// torchserve-node bundle ';
const VERSION = 1;

/** Where a bundle finds the worker's modules: `globalThis[Symbol.for(HOST_KEY)]`. */
export const HOST_KEY = 'torchserve-node.host';

export interface BundleHeader {
  /** Our own entry points that the handler imports. */
  imports: string[];
  /** Whether the default export is a CommonJS `module.exports`. */
  commonjs: boolean;
}

export function formatHeader(header: BundleHeader): string {
  return MARK + JSON.stringify({ version: VERSION, ...header });
}

/** Undefined for source that is not a bundle. */
export function parseHeader(source: string): BundleHeader | undefined {
  if (!source.startsWith(MARK)) return undefined;
  const [line = ''] = source.split('\n', 1);
  const header = JSON.parse(line.slice(MARK.length)) as BundleHeader & { version: number };
  if (header.version > VERSION) {
    throw new Error(
      `This handler was packed in bundle format ${header.version}, and this worker reads up to ${VERSION}. Upgrade torchserve-node.`,
    );
  }
  return header;
}
