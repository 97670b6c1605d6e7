import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { cli } from '../../support/command.js';
import { fixture, folderWith } from '../../support/files.js';

test('a hub model is fetched once with its external data, and then works offline', async () => {
  const files = {
    'onnx/model.onnx': 'model.onnx',
    'onnx/weights.dat': 'weights.dat',
    'onnx/model_q4.onnx': '',
  };
  const fetched = [];
  const hub = createServer(({ url, headers }, response) => {
    if (headers.authorization !== 'Bearer secret' || !url.includes('org/name'))
      return response.writeHead(404).end();
    if (url.startsWith('/api/'))
      return response.end(
        JSON.stringify({
          sha: 'abc',
          siblings: Object.keys(files).map((rfilename) => ({ rfilename })),
        }),
      );
    fetched.push(url);
    response.end(readFileSync(fixture(`models/affine-external/${files[url.split('/abc/')[1]]}`)));
  });
  await once(hub.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void hub.close());
  const cwd = folderWith({ 'h.ts': '' });
  const env = { HF_ENDPOINT: `http://127.0.0.1:${hub.address().port}`, HF_TOKEN: 'secret' };
  const packFrom = (id) =>
    cli(['pack', id, '-f', '--handler', 'h.ts', '--archive-format', 'no-archive'], { cwd, env });

  expect((await packFrom('hf:org/other')).stderr).toMatch(/answered 404. Check the name/);
  expect([(await packFrom('hf:org/name')).code, (await packFrom('hf:org/name')).code]).toEqual([
    0, 0,
  ]);
  expect(fetched).toEqual([
    '/org/name/resolve/abc/onnx/model.onnx',
    '/org/name/resolve/abc/onnx/weights.dat',
  ]);
  await once(hub.close(), 'close');
  expect(await packFrom('hf:org/name')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('the copy fetched before'),
  });
  expect(readdirSync(join(cwd, 'name/onnx'))).toEqual(['model.onnx', 'weights.dat']);
});
