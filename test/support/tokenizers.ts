import { loadTokenizer } from '../../src/inference/text/load-tokenizer.js';
import { mockContext } from '../../src/tools/testing/mock-context.js';

export const tokenizerIn = (modelDir, handler = {}) =>
  loadTokenizer(mockContext({ modelDir, config: { handler } }));

/** What `answers` in test/fixtures/tokenizers/make.py records. `short` has the limit for `pair`. */
export async function tokenizerAnswers(whole, short, text, pair) {
  const [tokens, { ids }] = [await whole.tokenize(text), await whole.encode(text)];
  const both = await short.encode(...pair);
  return {
    ids: ids.join(' '),
    offsets: tokens
      .offsets()
      .map((span) => span.join('-'))
      .join(' '),
    decoded: await whole.decode(ids),
    cut: (await short.encode(pair[1])).ids.join(' '),
    pair: both.ids.join(' '),
    types: both.typeIds.join(' '),
  };
}
