const utf8 = new TextDecoder('utf-8', { fatal: true });

/** UTF-8, or UTF-16 with its byte-order mark; the mark is dropped. Undefined if it is neither. */
export function decodeText(bytes: Uint8Array): string | undefined {
  const mark = bytes.length < 2 ? 0 : ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  const wide = mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : undefined;
  try {
    return (wide ? new TextDecoder(wide, { fatal: true }) : utf8).decode(bytes);
  } catch {
    return undefined;
  }
}
