// Two real summarizers, with no setting given to either side. bart-large-cnn is 1.6 GB, so CI leaves this out.

import { expect, test } from 'vitest';
import { staggeredAnswers } from '../support/generation.js';
import { exported, pipeline } from '../support/real-models.js';
import { serve } from '../support/worker.js';

const ARTICLES = [
  'The ferry between the mainland and the northern islands will run all winter for the first time, the county council said on Tuesday. Until now the service has stopped in November, and the 900 islanders have depended on a small plane that often cannot land in fog. The council has bought a second-hand ship that can break thin ice, at a cost of 12 million euros. It will make two crossings a day, and carry 40 cars. Shopkeepers welcomed the decision, and said that fresh food had sometimes run out for a week at a time. Fishermen were less pleased, because the ship will take over the only sheltered berth in the harbour. The council has promised to build them a new one by next autumn.',
  'A school in the valley has replaced homework with an hour of supervised study at the end of each day. The head teacher said that many pupils had no quiet place to work at home, and that marks in mathematics had risen since a trial began last spring. Some parents complain that their children now come home after dark, and the bus company has asked for more money to run a later service.',
];

test.each(['facebook/bart-large-cnn', 'google/flan-t5-small'])(
  "%s gives the pipeline's default summary",
  async (name) => {
    const { dir } = await exported(name, '--task', 'summarization');
    const cases = ARTICLES.flatMap((article) => [
      [article, {}],
      [article, { return_tensors: true }],
    ]);
    const expected = await pipeline('summarization', name, cases);
    expect(expected[0][0].summary_text).toMatch(/ferry|island/);

    const worker = await serve(dir);
    const bodies = cases.map(([inputs, parameters]) => ({ inputs, parameters }));
    expect(await staggeredAnswers(worker, bodies, 2)).toEqual(expected);
    await worker.process.kill();
  },
);
