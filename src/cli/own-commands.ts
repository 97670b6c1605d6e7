import { fileURLToPath } from 'node:url';

/** The build puts every entry point and chunk in one folder. */
const built = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

export const workerCommand = [process.execPath, built('torchserve-node.js'), 'worker'];
export const helperCommand = [process.execPath, built('start-helper.js')];
export const frontendResources = built('frontend');
export const packageRoot = built('..');
