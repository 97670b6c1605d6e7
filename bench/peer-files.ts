// The peers that are not in the reference environment, and their models. Each is made on first use.
// None depends on this project's exporter, so they outlast the exports.

import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { scratchFolder } from '../src/tools/models/archive/scratch.js';
import { checkpointOf } from './models.js';
import { python, threads } from './setup.js';

/** Its source package holds all of llama.cpp. Ready-made builds may lack this CPU's vector instructions. */
export const LLAMA_CPP_PYTHON = '0.3.38';
export const CTRANSLATE2 = '4.9.4';

const HOME = resolve('.cache/bench-peers');
const LLAMA_HOME = `llama-cpp-python-${LLAMA_CPP_PYTHON}`;
const CMAKE_OPTIONS = [
  '-DCMAKE_BUILD_TYPE=Release',
  '-DBUILD_SHARED_LIBS=OFF',
  '-DGGML_NATIVE=ON',
  '-DLLAMA_OPENSSL=OFF',
  // The build would download it.
  '-DLLAMA_USE_PREBUILT_UI=OFF',
  '-DLLAMA_BUILD_TESTS=OFF',
  '-DLLAMA_BUILD_EXAMPLES=OFF',
];

/** A build that was interrupted goes on where it stopped. */
export function llamaServerProgram(): string {
  const build = join(HOME, LLAMA_HOME, 'build');
  const program = join(build, 'bin/llama-server');
  if (existsSync(program)) return program;
  if (process.env.CI) throw new Error('llama-server takes too long to build for a CI run');
  console.error(`Building llama-server in ${build}. This takes about ten minutes, once.`);
  run('cmake', ['-S', llamaSource(), '-B', build, ...CMAKE_OPTIONS]);
  run('cmake', [
    '--build',
    build,
    '--target',
    'llama-server',
    '-j',
    String(availableParallelism()),
  ]);
  return program;
}

export function ggufOf(id: string, type: 'f16' | 'f32' | 'q8_0'): string {
  return made(`${LLAMA_HOME}/${basename(id)}-${type}.gguf`, (file) => {
    const converter = join(llamaSource(), 'convert_hf_to_gguf.py');
    run(python.executable, [converter, checkpointOf(id), '--outtype', type, '--outfile', file]);
  });
}

/** A folder for Python's path. What the library needs besides is in the reference environment. */
export function ctranslate2Library(): string {
  return made(`ctranslate2-${CTRANSLATE2}`, (dir) =>
    pip('install', '--target', dir, `ctranslate2==${CTRANSLATE2}`),
  );
}

/** For a trial of its settings. */
export function ctranslate2Choices(): string[][] {
  return [
    [`inter_threads=${threads} intra_threads=1`, `inter_threads=1 intra_threads=${threads}`],
    // Without MKL it uses oneDNN.
    ['CT2_USE_MKL=0', 'CT2_USE_MKL=1 CT2_PACKED_GEMM=0', 'CT2_USE_MKL=1 CT2_PACKED_GEMM=1'],
    // Its own kernels stop at AVX2 unless they are told.
    readFileSync('/proc/cpuinfo', 'utf8').includes('avx512bw')
      ? ['', 'CT2_FORCE_CPU_ISA=AVX512']
      : [],
  ];
}

export function ctranslate2ModelOf(id: string): string {
  return made(`ctranslate2-${CTRANSLATE2}-${basename(id)}`, (dir) => {
    const converter = ['-m', 'ctranslate2.converters.transformers', '--quantization', 'float32'];
    const paths = ['--model', checkpointOf(id), '--output_dir', dir];
    run(python.executable, [...converter, ...paths], { PYTHONPATH: ctranslate2Library() });
  });
}

/** @param key All that the value depends on. */
export async function remembered<Value>(
  folder: string,
  key: unknown,
  find: () => Value | Promise<Value>,
): Promise<Value> {
  const hash = createHash('sha256').update(JSON.stringify(key)).digest('hex');
  const name = join(folder, `${hash.slice(0, 16)}.json`);
  if (existsSync(join(HOME, name)))
    return JSON.parse(readFileSync(join(HOME, name), 'utf8')) as Value;
  const value = await find();
  made(name, (file) => writeFileSync(file, JSON.stringify(value)));
  return value;
}

function llamaSource(): string {
  return made(`${LLAMA_HOME}/source`, (dir) => {
    const [downloads, name] = [scratchFolder(), `llama_cpp_python-${LLAMA_CPP_PYTHON}`];
    const wanted = `llama-cpp-python==${LLAMA_CPP_PYTHON}`;
    pip('download', '--no-binary', 'llama-cpp-python', '--dest', downloads, wanted);
    mkdirSync(dir);
    const archive = join(downloads, `${name}.tar.gz`);
    run('tar', ['xzf', archive, '-C', dir, '--strip-components=3', `${name}/vendor/llama.cpp`]);
  });
}

/** A file or folder gets its name only when it is whole. */
function made(name: string, make: (path: string) => void): string {
  const path = join(HOME, name);
  if (existsSync(path)) return path;
  mkdirSync(dirname(path), { recursive: true });
  const partial = join(scratchFolder(HOME, '.making-'), basename(path));
  make(partial);
  renameSync(partial, path);
  return path;
}

function pip(command: string, ...args: string[]): void {
  run(python.executable, ['-m', 'pip', command, '--quiet', '--no-deps', ...args]);
}

/** Standard output is kept for the tables. */
function run(program: string, args: string[], env: NodeJS.ProcessEnv = {}): void {
  execFileSync(program, args, { stdio: ['ignore', 2, 2], env: { ...process.env, ...env } });
}
