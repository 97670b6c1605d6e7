// TorchServe's function shape: called once with null at load, and then once per batch.

import type { Context, RequestData } from 'torchserve-node';

export function handle(data: RequestData[] | null, context: Context): string[] | null {
  if (data === null) return null;
  return data.map((request, idx) => {
    context.setResponseContentType(idx, 'text/plain; charset=utf-8');
    return String(request.data ?? request.body).toUpperCase();
  });
}
