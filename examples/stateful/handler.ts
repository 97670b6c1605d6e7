// Keeps a running total for each sequence. Send the response's ts_request_sequence_id header back
// with the next request.

import { defineHandler, invalidInput } from 'torchserve-node';

/** The frontend does not say when a sequence ends, so the oldest are forgotten. */
const MAX_SEQUENCES = 1000;

export const handle = defineHandler({
  initialize: () => new Map<string, number>(),

  prepare(input, _totals, context, idx) {
    const id = context.getSequenceId(idx) ?? 'default';
    context.setResponseHeader(idx, context.headerKeySequenceId, id);
    return typeof input === 'number' ? { id, amount: input } : invalidInput('send a JSON number');
  },

  inference: (batch, totals) =>
    batch.map(({ id, amount }) => {
      const total = (totals.get(id) ?? 0) + amount;
      totals.delete(id);
      totals.set(id, total);
      const [oldest = ''] = totals.keys();
      if (totals.size > MAX_SEQUENCES) totals.delete(oldest);
      return { total };
    }),
});
