// The tiny packed generators that test/fixtures/recipes/make_packed.py writes.

import { fixture, modelDir, readFixture } from './files.js';
import { serve } from './worker.js';

export const PACKED = readFixture('packed/answers.json');

/** The built-in, but it logs how many tokens each run of the decoder reads. */
const counting = (kind) => `
  import { InferenceSession } from 'onnxruntime-node';
  import { defineGenerator } from 'torchserve-node/text';
  const { run } = InferenceSession.prototype;
  let runs = [];
  InferenceSession.prototype.run = function (feeds, ...rest) {
    if (feeds.distances) runs.push(feeds.input_ids.dims[0]);
    return run.call(this, feeds, ...rest);
  };
  const generate = defineGenerator('${kind}');
  export const handle = (data, context) =>
    data?.[0]?.body === 'runs' ? [runs.splice(0)] : generate(data, context);`;

/**
 * With `counts`, the request `runs` gets the sizes of the runs since the last such request. While the
 * batch has room, a turn after an arrival is one step, so later requests join in the middle.
 */
export function servePacked(type, node = {}, { counts = false, batchSize = 100 } = {}) {
  const isCausal = PACKED[type].task === 'text-generation';
  const builtIn = isCausal ? 'text_generation' : 'text2text_generation';
  return serve(
    modelDir({
      from: `../packed/${type}`,
      handler: counts ? 'handler.ts' : builtIn,
      config: { continuousBatching: true, node },
      files: {
        './': { copy: fixture('packed/tokenizer') },
        ...(counts && { 'handler.ts': counting(isCausal ? 'causal' : 'encoder-decoder') }),
      },
    }),
    { batchSize },
  );
}

export const pythonIds = ({ ids }) => [{ generated_token_ids: ids }];
