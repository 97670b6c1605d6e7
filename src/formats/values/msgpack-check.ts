// Walks a MessagePack body without building it. The decoder recurses and sizes arrays by what
// their headers claim, so depth and lengths are checked first.

import { MAX_DEPTH, TooDeepError, type Allowance } from './limits.js';

const TIMESTAMP_EXTENSION = 0xff;

type Layout = readonly [
  kind: 'scalar' | 'bytes' | 'array' | 'map' | 'ext' | 'fixext',
  size: number,
];

/** Markers 0xc0 to 0xdf. The size is of the value for scalar and fixext, else of its length. */
// prettier-ignore
const LAYOUTS: readonly (Layout | undefined)[] = [
  ['scalar', 0], undefined, ['scalar', 0], ['scalar', 0],
  ['bytes', 1], ['bytes', 2], ['bytes', 4], ['ext', 1], ['ext', 2], ['ext', 4],
  ['scalar', 4], ['scalar', 8],
  ['scalar', 1], ['scalar', 2], ['scalar', 4], ['scalar', 8],
  ['scalar', 1], ['scalar', 2], ['scalar', 4], ['scalar', 8],
  ['fixext', 1], ['fixext', 2], ['fixext', 4], ['fixext', 8], ['fixext', 16],
  ['bytes', 1], ['bytes', 2], ['bytes', 4], ['array', 2], ['array', 4], ['map', 2], ['map', 4],
];

/** @throws TooDeepError, TooManyError, or another error unless `body` is exactly one standard value. */
export function checkMsgpack(body: Buffer, objects?: Allowance): void {
  /** For each open container, how many values it still needs. */
  const open: number[] = [];
  let at = 0;
  do {
    const marker = body.readUInt8(at++);
    let children = 0;
    if (isObject(marker)) objects?.take(1);
    if (marker >= 0x80 && marker < 0x90) children = 2 * (marker & 0x0f);
    else if (marker >= 0x90 && marker < 0xa0) children = marker & 0x0f;
    else if (marker >= 0xa0 && marker < 0xc0) at += marker & 0x1f;
    else if (marker >= 0xc0 && marker < 0xe0) {
      const [kind, size] = LAYOUTS[marker - 0xc0] ?? invalid('an unused marker');
      const isFixed = kind === 'scalar' || kind === 'fixext';
      const length = isFixed ? size : body.readUIntBE(at, size);
      if (!isFixed) at += size;
      if (kind.endsWith('ext') && body[at++] !== TIMESTAMP_EXTENSION) invalid('an extension type');
      if (kind === 'array' || kind === 'map') children = kind === 'map' ? 2 * length : length;
      else at += length;
    }

    if (children > 0) {
      if (open.push(children) > MAX_DEPTH) throw new TooDeepError('MessagePack');
    } else {
      while (open.at(-1) === 1) open.pop();
      if (open.length > 0) open.push((open.pop() ?? 0) - 1);
    }
  } while (open.length > 0);
  if (at !== body.length) invalid('a wrong length');
}

/** Maps, lists, byte strings and timestamps. */
function isObject(marker: number): boolean {
  const isIn = (first: number, last: number): boolean => marker >= first && marker <= last;
  return isIn(0x80, 0x9f) || isIn(0xc4, 0xc9) || isIn(0xd4, 0xd8) || isIn(0xdc, 0xdf);
}

function invalid(what: string): never {
  throw new SyntaxError(`The MessagePack body has ${what}`);
}
