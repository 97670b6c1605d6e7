import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { FrontendConfig } from './properties.js';
import type { Tuning } from './tuning.js';

const LEAST_JAVA = 17;

/** The flags of `torchserve --start`. */
export interface FrontendFlags {
  tsConfig?: string;
  modelStore?: string;
  workflowStore?: string;
  models?: string[];
  logConfig?: string;
  cppLogConfig?: string;
  pluginsPath?: string;
  configSnapshots: boolean;
  disableTokenAuth?: boolean;
  enableModelApi?: boolean;
}

export function findJava(): string {
  const { JAVA_HOME: home } = process.env;
  const java = home ? join(home, 'bin', 'java') : 'java';
  const { error, stderr } = spawnSync(java, ['-version'], { encoding: 'utf8' });
  const advice = `Install Java ${LEAST_JAVA} or set JAVA_HOME, or use "torchserve-node dev", which needs no Java.`;
  if (error) throw new Error(`Cannot run ${java}. ${advice}`);
  const major = Number(/version "(?:1\.)?(\d+)/.exec(stderr)?.[1]);
  if (major < LEAST_JAVA) throw new Error(`${java} is Java ${major}. ${advice}`);
  return java;
}

/** The frontend's own arguments, after its class name. Fails for a path that does not exist. */
export function serverArguments(flags: FrontendFlags, config: FrontendConfig): string[] {
  const modelStore = flags.modelStore ?? config.get('model_store');
  if (!modelStore) throw new Error('Name the folder of model archives with --model-store');
  return [
    ...['-s', existing(modelStore, '--model-store', 'folder')],
    ...(config.file ? ['-f', config.file] : []),
    ...(flags.workflowStore
      ? ['-w', existing(flags.workflowStore, '--workflow-store', 'folder')]
      : []),
    ...(flags.cppLogConfig
      ? ['-clog', existing(flags.cppLogConfig, '--cpp-log-config', 'file')]
      : []),
    ...(flags.configSnapshots ? [] : ['-ncs']),
    ...(flags.disableTokenAuth ? ['--disable-token-auth'] : []),
    ...(flags.enableModelApi ? ['--enable-model-api'] : []),
    ...(flags.models ? ['-m', ...flags.models] : []),
  ];
}

/** What `torchserve --start` gives the JVM, up to the class name. */
export function jvmArguments(
  home: string,
  flags: FrontendFlags,
  config: FrontendConfig,
  tuning: Tuning = { options: [], classPath: [] },
): string[] {
  const { TEMP: temp } = process.env;
  const logConfig =
    flags.logConfig && pathToFileURL(existing(flags.logConfig, '--log-config', 'file')).href;
  const plugins = [config.get('plugins_path'), flags.pluginsPath].flatMap((path) =>
    path ? [path.includes('*') ? path : join(path, '*')] : [],
  );
  return [
    `-Dmodel_server_home=${home}`,
    ...(temp ? [`-Djava.io.tmpdir=${existing(temp, 'TEMP', 'folder')}`] : []),
    ...tuning.options,
    ...(config.get('vmargs')?.split(/\s+/).filter(Boolean) ?? []),
    // After vmargs, because the last value of a property wins.
    ...(logConfig ? [`-Dlog4j.configurationFile=${logConfig}`] : []),
    ...[
      '-cp',
      ['.', ...tuning.classPath, join(home, 'ts', 'frontend', '*'), ...plugins].join(delimiter),
    ],
    'org.pytorch.serve.ModelServer',
  ];
}

function existing(path: string, setting: string, kind: 'file' | 'folder'): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory() === (kind === 'folder'))
    return resolve(path);
  throw new Error(`${setting}: there is no ${kind} ${path}`);
}
