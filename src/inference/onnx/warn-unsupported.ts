import {
  findUnsupported,
  unsupportedMessage,
  type Inspection,
} from '../../formats/model-dir/unsupported.js';
import type { Context } from '../../sdk/handler/context.js';

/** For whatever reads a model's files at load: says in the log what `check` and `pack` would refuse. */
export function warnOfUnsupported(
  context: Context,
  inspection: Inspection,
  dir = context.modelDir,
): void {
  const found = findUnsupported([inspection], dir, context.modelYamlConfig);
  if (found.length > 0) console.warn(unsupportedMessage(found));
}
