import type { Command } from 'commander';
import { packageRoot } from './own-commands.js';

export function addInit(program: Command): void {
  program
    .command('init')
    .description('Write a handler project that runs, and has a passing test')
    .argument('<dir>', 'a new folder, or one without these files')
    .addHelpText('after', '\nExample:\n  torchserve-node init my-model')
    .action(async (dir: string) => {
      const { writeProject } = await import('../tools/init/project.js');
      console.log(await writeProject(dir, packageRoot));
    });
}
