// Pillow gives a GIF's transparent pixels the colour that the palette has for them, and sharp makes
// them black.

const HEADER = 13;
const EXTENSION = 0x21;
const GRAPHIC_CONTROL = 0xf9;
const HAS_TRANSPARENCY = 1;

/** A GIF whose first frame has no transparent colour. Any other file is left as it is. */
export function withOpaqueGif(file: Buffer): Buffer {
  if (file.toString('latin1', 0, 4) !== 'GIF8') return file;
  const flags = file[10] ?? 0;
  let at = HEADER + (flags & 0x80 ? 3 * (2 << (flags & 7)) : 0);
  while (file[at] === EXTENSION) {
    const control = file[at + 1] === GRAPHIC_CONTROL ? (file[at + 3] ?? 0) : 0;
    if (control & HAS_TRANSPARENCY) {
      const opaque = Buffer.from(file);
      opaque[at + 3] = control ^ HAS_TRANSPARENCY;
      return opaque;
    }
    // An extension is blocks that each start with their length, up to one of length 0.
    for (at += 2; file[at];) at += 1 + (file[at] as number);
    at++;
  }
  return file;
}
