// A text with masks in, the likeliest tokens for each out.

import { expects, invalidInput, type Tensor } from 'torchserve-node';
import { softmax, toFloat32, topK, unstack } from 'torchserve-node/onnx';
import { defineEncoder, textOf, type EncoderRequest, type Tokenizer } from 'torchserve-node/text';

/** For one text. Each proposal repeats all of it. */
const MAX_PROPOSALS = 10_000;
/** A proposal's keys and numbers, at their shortest. */
const PROPOSAL_BYTES = 40;

interface Proposal {
  position: number;
  token: number;
  score: number;
}

export const handle = defineEncoder<{ top_k: number; targets: string | string[] }, Proposal[][]>({
  parameters: { top_k: expects.whole(1), targets: expects.texts },

  initialize(model, shared) {
    const { maskId, specialIds } = shared.facts;
    if (maskId === undefined) throw new Error('The tokenizer has no mask token');
    const mask = shared.tokenOf(maskId);
    const { name: output = '', dims = [] } = model.outputs[0] ?? {};
    // A graph need not declare its shapes.
    const isPerToken = dims.length === 0 || dims.length === 3;
    const lacksTokens = typeof dims[2] === 'number' && dims[2] > 0 && dims[2] <= maskId;
    if (!isPerToken || lacksTokens || /hidden_state|embeddings/.test(output))
      throw new Error(
        `A masked language model gives scores of [batch, tokens, vocabulary], and this one gives "${output}" of [${dims.join(', ')}]`,
      );

    return {
      outputNames: [output],
      sample: `Hello, ${mask}.`,
      async task(input, { top_k: k = 5, targets }, request: EncoderRequest) {
        const { tokenizer, cost } = request;
        const encoding = await tokenizer.encode(textOf(input));
        const positions = [...encoding.ids.keys()].filter(
          (position) => encoding.ids[position] === maskId,
        );
        if (positions.length === 0) {
          invalidInput(
            `the text has no ${mask}${encoding.truncated ? ` in its ${tokenizer.facts.truncatesLeft ? 'last' : 'first'} ${encoding.ids.length} tokens` : ''}`,
          );
        }
        if (positions.length * k > MAX_PROPOSALS)
          invalidInput(`top_k times the number of masks is over ${MAX_PROPOSALS}`);
        const allowed =
          targets === undefined
            ? undefined
            : await request.once(targets, () => idsOf([targets].flat(), tokenizer));
        const vocabulary = Number(dims[2]) || maskId;
        const proposals = positions.length * Math.min(k, allowed?.length ?? vocabulary);
        // Each token that is spelled takes a character or more.
        const spelled = encoding.ids.filter((id) => !specialIds.includes(id)).length;
        cost.add('answerBytes', proposals * (PROPOSAL_BYTES + spelled), 'Lower top_k');

        const describe = async ({ position, token, score }: Proposal): Promise<object> => ({
          score: Math.fround(score),
          token,
          token_str: await shared.decode([token], { skipSpecial: false }),
          // With several masks, the others have to stay visible.
          sequence: await shared.decode(encoding.ids.with(position, token), {
            skipSpecial: positions.length === 1,
          }),
        });
        return {
          encodings: [encoding],
          reduce(outputs) {
            const rows = unstack(outputs[output] as Tensor);
            return positions.map((position) => {
              const scores = softmax(toFloat32(rows[position] as Tensor));
              const best = topK(allowed?.map((id) => scores[id] ?? 0) ?? scores, k);
              return best.map(({ index, score }) => ({
                position,
                token: allowed?.[index] ?? index,
                score,
              }));
            });
          },
          async answer([perMask = []]) {
            const answers = await Promise.all(
              perMask.map((proposals) => Promise.all(proposals.map(describe))),
            );
            return answers.length === 1 ? answers[0] : answers;
          },
        };
      },
    };
  },
});

/** A target that is not one token stands for the one that truncation keeps. */
async function idsOf(targets: string[], tokenizer: Tokenizer): Promise<number[]> {
  if (targets.length > MAX_PROPOSALS) invalidInput(`there are more than ${MAX_PROPOSALS} targets`);
  const ids = await Promise.all(
    targets.map(
      async (target) =>
        tokenizer.idOf(target) ??
        (await tokenizer.tokenize(target, 1)).ids.at(tokenizer.facts.truncatesLeft ? -1 : 0),
    ),
  );
  const known = [...new Set(ids.filter((id) => id !== undefined))];
  return known.length > 0 ? known : invalidInput('none of the targets is a token');
}
