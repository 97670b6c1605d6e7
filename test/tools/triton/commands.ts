import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect } from 'vitest';
import { readConfig } from '../../../src/tools/triton/pbtxt/config-read.js';
import { cli } from '../../support/command.js';
import { fixture, folderWith } from '../../support/files.js';

export const AFFINE = fixture('models/affine');
export const onnx = (name) => fixture(`triton/${name}.onnx`);
export const triton = (...args) => cli(['triton', ...args]);
export const configOf = (...path) => readConfig(join(...path)).config;
export const textOf = (...path) => readFileSync(join(...path), 'utf8');
export const tensor = (name, type, dims, rest = {}) => ({
  name,
  data_type: `TYPE_${type}`,
  dims,
  ...rest,
});
export const fileWith = (name, content) => join(folderWith({ [name]: content }), name);

/** Runs a command that must succeed. */
export async function ran(...args) {
  const result = await triton(...args);
  expect(result.code, result.stderr).toBe(0);
  return result;
}

/** Exports to a new repository. */
export async function exported(model, ...flags) {
  const repo = folderWith();
  return { repo, ...(await ran('export', model, '--out', repo, ...flags)) };
}

export const filesIn = (dir) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(dir, join(entry.parentPath, entry.name)))
    .sort();

/** A trtexec whose plan is the JSON of its arguments. `path` is a PATH that has it. */
export function mockTrtexec(
  body = "fs.writeFileSync(args.find((arg) => arg.startsWith('--saveEngine=')).slice(13), JSON.stringify(args));",
) {
  const file = fileWith(
    'trtexec',
    `#!${process.execPath}\nconst fs = require('fs'), args = process.argv.slice(2);\nconsole.log('[I] building');\n${body}`,
  );
  chmodSync(file, 0o755);
  return { file, path: dirname(file) };
}
