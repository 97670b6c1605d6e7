import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, stop, type Message, type Plugin } from 'esbuild';
import { formatHeader, HOST_KEY } from './format.js';
import { lend, LENT_LIBRARIES } from './host.js';

const HOST = `globalThis[Symbol.for(${JSON.stringify(HOST_KEY)})]`;
const HEADER_PLACE = '// header';

interface BundleOptions {
  /** Where the bundle will be imported from. Without it, it takes the handler's place. */
  runsFrom?: string;
  /** An export that it must have. */
  exportName?: string;
}

/**
 * Bundles a handler with its imports. In all of them, `import.meta.url` and `__dirname` are the
 * handler's, so that a path means the same before and after packing.
 */
export async function bundleHandler(
  entry: string,
  { runsFrom, exportName }: BundleOptions = {},
): Promise<string> {
  const imports = new Set<string>();
  // Errors and source maps name files from here, also when the handler was reached by a link.
  const folder = dirname(realpathSync(entry));
  const url = runsFrom ? JSON.stringify(pathToFileURL(entry).href) : 'import.meta.url';
  try {
    const { outputFiles, metafile } = await build({
      entryPoints: [entry],
      absWorkingDir: folder,
      outfile: runsFrom ?? join(folder, 'bundle.mjs'),
      write: false,
      bundle: true,
      metafile: true,
      format: 'esm',
      platform: 'node',
      target: 'node20',
      sourcemap: 'inline',
      // Debuggers and test runners want the sources; an archive does without their weight.
      sourcesContent: runsFrom !== undefined,
      logLevel: 'silent',
      plugins: [hostModules(imports)],
      define: {
        'import.meta.url': '__handler.url',
        'import.meta.filename': '__handler.file',
        'import.meta.dirname': '__handler.dir',
        __filename: '__handler.file',
        __dirname: '__handler.dir',
      },
      banner: {
        js: [
          HEADER_PLACE,
          `import { createRequire as __createRequire } from 'node:module';`,
          `import { dirname as __dirOf } from 'node:path';`,
          `import { fileURLToPath as __pathOf } from 'node:url';`,
          `const __handler = { url: ${url}, file: __pathOf(${url}), dir: __dirOf(__pathOf(${url})) };`,
          `const require = __createRequire(__handler.url);`,
        ].join('\n'),
      },
    });
    const { entryPoint: entryKey = '', exports = [] } = Object.values(metafile.outputs)[0] ?? {};
    const commonjs = metafile.inputs[entryKey]?.format === 'cjs';
    if (exportName && !commonjs && !exports.includes(exportName))
      throw new Error(`${basename(entry)} has no export named "${exportName}"`);
    // The header has to be the first line. A blank one in the hashbang's place keeps the source map right.
    const code = (outputFiles[0]?.text ?? '').replace(
      new RegExp(`^#!.*\\n${HEADER_PLACE}`),
      `${HEADER_PLACE}\n`,
    );
    return code.replace(HEADER_PLACE, formatHeader({ imports: [...imports].sort(), commonjs }));
  } catch (error) {
    const [first] = (error as { errors?: Message[] }).errors ?? [];
    throw first ? new Error(explain(first, entry)) : error;
  } finally {
    // esbuild works in a child process, which would outlive a worker that is killed.
    await stop();
  }
}

function hostModules(imports: Set<string>): Plugin {
  const filter = new RegExp(`^(torchserve-node(/.*)?|${LENT_LIBRARIES.join('|')})$`);
  return {
    name: 'host',
    setup(bundler) {
      bundler.onResolve({ filter }, ({ path }) => ({ path, namespace: 'host' }));
      bundler.onLoad({ filter: /./, namespace: 'host' }, async ({ path }) => {
        const name = JSON.stringify(path);
        if (LENT_LIBRARIES.includes(path))
          return { contents: `module.exports = ${HOST}.require(${name});` };
        const exported = Object.keys(await lend(path)).join(', ');
        imports.add(path);
        return { contents: `export const { ${exported} } = ${HOST}.modules.get(${name});` };
      });
    },
  };
}

function explain({ text, location, pluginName }: Message, entry: string): string {
  const place =
    location && !pluginName
      ? `${location.file}:${location.line}:${location.column + 1}`
      : basename(entry);
  if (text.includes('".node" files')) {
    return `Cannot bundle a native addon in ${place}. Load its package with createRequire(import.meta.url), and put its node_modules folder inside a folder that you give to --extra-files.`;
  }
  if (pluginName || /^(Could not resolve|No matching export)/.test(text)) {
    return `Missing import in ${place}: ${text.replace('"host:', '"')}`;
  }
  return `Syntax error in ${place}: ${text}`;
}
