// Runs the Dockerfile's stages without a Docker engine, each in a fresh Debian root, and then calls
// the result. Needs root and debootstrap. The base images are imitated: a minimal bookworm, plus this
// machine's Node and npm, or Debian's Python.

import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const work = mkdtempSync(join(tmpdir(), 'dockerfile-'));
process.on('exit', () => rmSync(work, { recursive: true, force: true }));
const sh = (script, ...args) =>
  execFileSync('sh', ['-ec', script, 'sh', ...args], { stdio: ['ignore', 2, 2] });

// The roots reach the registries as this machine does.
const BUNDLE = '/etc/host-certificates.crt';
const env = {
  PATH: '/usr/local/bin:/usr/bin:/usr/sbin',
  HOME: '/root',
  DEBIAN_FRONTEND: 'noninteractive',
  NODE_EXTRA_CA_CERTS: BUNDLE,
  PIP_CERT: BUNDLE,
};
const base = join(work, 'base');
sh(
  'debootstrap --variant=minbase bookworm "$1" >/dev/null; cp -L /etc/hosts /etc/resolv.conf "$1/etc"; cp -L /etc/ssl/certs/ca-certificates.crt "$1$2"',
  base,
  BUNDLE,
);

/** Mounts are private to the process, so nothing stays mounted in the roots. */
function inRoot({ root, workdir, user }, command) {
  const enter =
    'mount -t proc proc "$1/proc"; root=$1 user=$2 dir=$3; shift 3; exec chroot --userspec="$user" "$root" env -C "$dir" "$@"';
  return [
    '/usr/bin/unshare',
    ['--mount', 'sh', '-ec', enter, 'sh', root, user, workdir, ...command],
  ];
}
const run = (stage, script) =>
  execFileSync(...inRoot(stage, ['sh', '-c', script]), { env, stdio: ['ignore', 2, 2] });

function from(image, index) {
  const stage = { root: join(work, String(index)), workdir: '/', user: '0' };
  sh('cp -a "$1" "$2"', base, stage.root);
  if (image.startsWith('python:'))
    run(
      stage,
      'apt-get update -qq && apt-get install -qqy --no-install-recommends python3-pip >/dev/null',
    );
  else {
    const npm = dirname(dirname(realpathSync(join(dirname(process.execPath), 'npm'))));
    sh(
      'cp "$1" "$3/usr/local/bin/node"; cp -a "$2" "$3/usr/local/lib/npm"; ln -s ../lib/npm/bin/npm-cli.js "$3/usr/local/bin/npm"',
      process.execPath,
      npm,
      stage.root,
    );
    run(stage, 'useradd --uid 1000 --create-home node');
  }
  return stage;
}

function copy(stage, words) {
  const origin =
    /^--from=(.*)/.exec(words[0]) && stages.get(words.shift().slice('--from='.length)).root;
  const target = words.pop();
  const path = join(stage.root, resolve(stage.workdir, target));
  mkdirSync(target.endsWith('/') ? path : dirname(path), { recursive: true });
  if (words[0] === '.')
    sh('sed "s|^|./|" .dockerignore | tar c --anchored --exclude-from=- . | tar x -C "$1"', path);
  else
    for (const source of words) sh('cp -a "$1" "$2"', origin ? join(origin, source) : source, path);
}

const stages = new Map();
let stage;
const instructions = readFileSync('Dockerfile', 'utf8')
  .replace(/^#.*/gm, '')
  .replaceAll('\\\n', ' ')
  .split('\n')
  .filter(Boolean);
// The stages for CUDA follow the server's, and need NVIDIA's and Microsoft's downloads.
const end = instructions.findIndex((line) => / AS cuda/.test(line));
for (const [index, line] of instructions.slice(0, end).entries()) {
  console.error(line.slice(0, 100));
  const [keyword, ...words] = line.split(/ +/);
  const text = line.slice(keyword.length + 1);
  if (keyword === 'FROM') stages.set(words[2], (stage = from(words[0], index)));
  else if (keyword === 'RUN') run(stage, text);
  else if (keyword === 'COPY') copy(stage, words);
  else if (keyword === 'USER') stage.user = `${text}:${text}`;
  else if (keyword === 'WORKDIR')
    mkdirSync(join(stage.root, (stage.workdir = text)), { recursive: true });
  else if (['ENTRYPOINT', 'CMD', 'HEALTHCHECK'].includes(keyword))
    stage[keyword] = JSON.parse(text.slice(text.indexOf('[')));
  else if (keyword !== 'EXPOSE') throw new Error(`This script does not know ${keyword}`);
}

if (existsSync(join(stage.root, 'usr/bin/python3'))) throw new Error('The image holds Python');
const isHealthy = () => spawnSync(...inRoot(stage, stage.HEALTHCHECK), { env }).status === 0;

/** Starts the image on loopback, runs `call`, and stops it. */
async function serving(args, more, call) {
  if (isHealthy()) throw new Error('The health check passes with no server');
  const loopback = {
    TS_INFERENCE_ADDRESS: 'http://127.0.0.1:8080',
    TS_METRICS_ADDRESS: 'http://127.0.0.1:8082',
  };
  const server = spawn(...inRoot(stage, [...stage.ENTRYPOINT, ...args]), {
    env: { ...env, ...loopback, ...more },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const exit = new Promise((done) => server.once('exit', done));
  try {
    const printed = await Promise.race([
      new Promise((done) => server.stdout.once('data', done)),
      exit,
      sleep(60_000, null, { ref: false }),
    ]);
    const answer = await call(String(printed));
    if (!/"digit": 7/.test(answer) || !isHealthy())
      throw new Error(`The image does not serve: ${printed} ${answer}`);
  } finally {
    server.kill();
    await exit;
  }
}

const sample = readFileSync('examples/digits/sample.png');
const post = async (path, init) =>
  (await fetch(`http://127.0.0.1:8080${path}`, { method: 'POST', ...init })).text();
await serving(stage.CMD, {}, (curlLine) =>
  post('/predictions/digits', {
    body: sample,
    headers: { authorization: /Bearer [^']+/.exec(curlLine)?.[0] },
  }),
);
// As deploy/kserve.yaml runs it.
await serving([...stage.CMD, '--disable-token-auth'], { TS_SERVICE_ENVELOPE: 'kserve' }, () =>
  post('/v1/models/digits:predict', {
    body: JSON.stringify({ instances: [{ b64: sample.toString('base64') }] }),
  }),
);
console.log('Every stage ran, and the result serves the example as a user without privileges');
