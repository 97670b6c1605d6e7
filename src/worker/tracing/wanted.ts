/** Whether the standard variables ask for traces. Nothing else of this folder is loaded unless they do. */
export function wantsTracing(env: NodeJS.ProcessEnv): boolean {
  const read = (name: string): string => env[`OTEL_${name}`]?.trim().toLowerCase() ?? '';
  const exporter = read('TRACES_EXPORTER');
  if (read('SDK_DISABLED') === 'true' || exporter === 'none') return false;
  return Boolean(
    exporter || read('EXPORTER_OTLP_ENDPOINT') || read('EXPORTER_OTLP_TRACES_ENDPOINT'),
  );
}
