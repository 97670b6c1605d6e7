// `<org>/<name>[@<revision>][:<file>]`. Git allows no colon in a revision, so a revision may hold slashes.

import { isOnnxFile } from '../../../formats/model-dir/model-file.js';

export interface HubAddress {
  id: string;
  /** A branch, a tag or a commit. */
  revision: string;
  /** The ONNX file that was chosen. */
  file?: string;
}

export const USUAL_REVISION = 'main';
export const ADDRESS_FORM = '<org>/<name>[@<revision>][:<file>.onnx]';

const ADDRESS = /^(?:hf:)?(\w[\w.-]*\/\w[\w.-]*)(?:@([^\s:\\]+))?(?::(.+))?$/;

/** Undefined if the text is not of that form. It may start with `hf:`. */
export function parseAddress(text: string): HubAddress | undefined {
  const [, id, revision = USUAL_REVISION, file] = ADDRESS.exec(text) ?? [];
  if (!id || !staysInside(revision) || (file !== undefined && !isOnnxFile(file))) return undefined;
  return { id, revision, file };
}

/** Without its file, for messages. */
export function addressText({ id, revision }: HubAddress): string {
  return revision === USUAL_REVISION ? id : `${id}@${revision}`;
}

/** Whether a revision or a file's name can be a path below a folder. */
export function staysInside(name: string): boolean {
  return name.split(/[/\\]/).every((part) => !['', '.', '..'].includes(part));
}

export function isCommit(revision: string): boolean {
  return /^[\da-f]{40}$/.test(revision);
}
