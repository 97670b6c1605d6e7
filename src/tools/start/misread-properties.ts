// Lines of config.properties that Java reads otherwise than a person does.

/** The frontend splits or parses these, and so drops the spaces at their end. */
const TRIMMED = ['vmargs', 'models', 'load_models'];
/** Two or more bytes of UTF-8, each taken for a character. */
const UTF8_AS_LATIN1 = /[\xc2-\xf4][\x80-\xbf]/;

/** Shows no value, since some are passwords. `isDecoded` says that the file named its encoding. */
export function warnOfMisreadings(
  file: string,
  values: Record<string, unknown>,
  isDecoded: boolean,
): void {
  for (const [key, value] of Object.entries(values)) {
    const fault = faultOf(key, String(value), isDecoded);
    if (fault)
      console.error(`warning: ${key.split(/\xc2?\xa0/).find(Boolean)} in ${file} ${fault}`);
  }
}

function faultOf(key: string, value: string, isDecoded: boolean): string | undefined {
  const line = `${key}=${value}`;
  if (line.includes(isDecoded ? '\xa0' : '\xc2\xa0'))
    return 'has a no-break space, which the frontend does not take for a space. Type it again.';
  if (!isDecoded && UTF8_AS_LATIN1.test(line))
    return 'has UTF-8 text, which the frontend reads as Latin-1. Write such characters as \\uXXXX.';
  if (/^(["']).*\1\s*$/.test(value))
    return 'is in quotes, which the frontend takes for a part of the value. Remove them.';
  if (/[ \t]#/.test(value))
    return 'is followed by a comment, which the frontend takes for a part of the value. Give it a line of its own.';
  if (/[ \t]$/.test(value) && !TRIMMED.includes(key))
    return 'ends with a space, which the frontend takes for a part of the value. Remove it.';
  return undefined;
}
