// Exits with 0 if npm is installing another project that links to this checkout, and the checkout
// is built. npm runs `prepare` for such a link, but only that project should change.

import { existsSync, realpathSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const root = realpathSync(fileURLToPath(new URL('..', import.meta.url)));
const { npm_command: command, npm_config_local_prefix: project = root } = process.env;

const isLinked = !['pack', 'publish'].includes(command) && realpathSync(project) !== root;
process.exitCode = isLinked && existsSync(`${root}/dist/types`) ? 0 : 1;
