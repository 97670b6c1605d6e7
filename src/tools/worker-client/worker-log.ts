const OWN_FRAME =
  /\n +at [^\n]*(\/dist\/[\w-]+\.js:|node:|<anonymous>\)|\(index \d)[^\n]*?(?=( \{)?$)/gm;
const HANDSHAKE = /^(Listening on |\[PID]|Torch worker started\.)/;

/** Shows a worker's JSON log records as the text that was logged. */
export function printWorkerLine(modelName: string, line: string): void {
  if (HANDSHAKE.test(line)) return;
  let text = line;
  try {
    const { level, msg } = JSON.parse(line) as { level: string; msg: unknown };
    if (typeof msg === 'string') text = level === 'info' ? msg : `${level}: ${msg}`;
  } catch {
    // Native libraries print plain lines.
  }
  if (text === 'Frontend disconnected.') return;
  // The worker's own frames say nothing about a handler.
  text = text.replace(OWN_FRAME, '');
  console.error(`[${modelName}] ${text}`);
}
