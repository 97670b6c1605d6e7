import { once } from 'node:events';
import { statSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { watch } from 'chokidar';
import { findHandlerFile } from '../../formats/model-dir/handler-name.js';

/** An editor saves in several steps. */
const SETTLE_MS = 50;
const IGNORED =
  /(^|\/)(\.[^./]|node_modules(\/|$)|logs(\/|$)|key_file\.json$)|(~|\.mar|\.log|\.test\.\w+)$/;

/** Calls `reload` after changes to a MODEL's files or to the handler's folder, one call at a time. */
export async function watchModel(
  model: string,
  handler: string | undefined,
  reload: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const handlerFile = handler && findHandlerFile('.', handler.split(':')[0] ?? '');
  const isOnnx = model.endsWith('.onnx');
  const roots = [isOnnx ? dirname(model) : model, handlerFile && dirname(handlerFile)].flatMap(
    (path) => (path && statSync(path, { throwIfNoEntry: false }) ? [path] : []),
  );

  let outdated = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let reloading = Promise.resolve();
  const onChange = (): void => {
    clearTimeout(timer);
    // A load that hangs must not keep its own fix waiting.
    outdated.abort();
    const { signal } = (outdated = new AbortController());
    timer = setTimeout(() => void (reloading = reloading.then(() => reload(signal))), SETTLE_MS);
  };
  for (const root of roots) {
    const watcher = watch(root, {
      ignoreInitial: true,
      ignored: (path) => IGNORED.test(relative(root, path)),
    });
    watcher
      .on('all', onChange)
      .on('error', (error) => console.error(`warning: cannot watch ${root}: ${String(error)}`));
    await once(watcher, 'ready');
  }
}
