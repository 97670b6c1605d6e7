const OWN_FRAME =
  /\n +at [^\n]*(\/dist\/[\w-]+\.js:|node:|<anonymous>\)|\(index \d)[^\n]*?(?=( \{)?$)/gm;
const HANDSHAKE = /^(Listening on |\[PID]|Torch worker started\.)/;

/** Shows a worker's JSON log records as the text that was logged, and the fields that a handler gave it. */
export function printWorkerLine(modelName: string, line: string): void {
  if (HANDSHAKE.test(line)) return;
  let text = line;
  try {
    const { level, msg, ...fields } = JSON.parse(line) as { level: string; msg: unknown };
    if (typeof msg === 'string')
      text = `${level === 'info' ? '' : `${level}: `}${msg}${ownFields(fields)}`;
  } catch {
    // Native libraries print plain lines.
  }
  if (text === 'Frontend disconnected.') return;
  // The worker's own frames say nothing about a handler.
  text = text.replace(OWN_FRAME, '');
  console.error(`[${modelName}] ${text}`);
}

/** Those from `context.logger`. An error is shown by its stack. */
function ownFields(fields: { err?: { stack?: unknown } | null }): string {
  const stack = fields.err?.stack;
  const hidden = ['model', 'requestIds', ...(typeof stack === 'string' ? ['err'] : [])];
  const own = Object.entries(fields).filter(([name]) => !hidden.includes(name));
  const json = own.length > 0 ? ` ${JSON.stringify(Object.fromEntries(own))}` : '';
  return typeof stack === 'string' ? `${json}\n${stack}` : json;
}
