import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HttpError } from '../../../src/tools/dev/http-error.js';
import { multipartFields } from '../../../src/tools/dev/multipart.js';
import { checkProperty } from '../../support/property.js';

test('the files that fetch sends keep their names, types and bytes', async () => {
  const file = fc.record({
    name: fc.stringMatching(/^[a-zé世 ;=]{1,6}$/),
    contentType: fc.constantFrom('image/png', 'text/plain'),
    value: fc
      .tuple(fc.stringMatching(/^[-\r\né]{0,5}$/), fc.constantFrom(1, 2, 3, 6000))
      .map(([text, times]) => text.repeat(times)),
  });
  await checkProperty(
    fc.asyncProperty(fc.array(file, { minLength: 1, maxLength: 3 }), async (files) => {
      const form = new FormData();
      for (const { name, contentType: type, value } of files)
        form.append(name, new Blob([value], { type }));
      const sent = new Response(form);
      const body = Buffer.from(await sent.arrayBuffer());
      const fields = await multipartFields(body, sent.headers.get('content-type'));
      expect(fields.map((field) => ({ ...field, value: String(field.value) }))).toEqual(files);
    }),
  );
});

test('any body gives named parameters or an HTTP error', async () => {
  const header = 'Content-Disposition: form-data';
  const piece = fc.constantFrom(
    ...['\r\n--B\r\n', '\r\n--B', '\r\n--B--', '\r\n', '\r\n\r\n', '-', '"', 'x'.repeat(20_000)],
    ...[header, '; name=', `\r\n--B\r\n${header}; name="a"\r\n\r\n`],
  );
  await checkProperty(
    fc.asyncProperty(fc.array(piece), async (pieces) => {
      const body = Buffer.from(pieces.join(''));
      await multipartFields(body, 'multipart/form-data; boundary=B').then(
        (fields) => expect(fields.filter(({ name }) => !name)).toEqual([]),
        (error) => expect(error).toBeInstanceOf(HttpError),
      );
    }),
  );
});
