import type { RequestData } from 'torchserve-node';

export function handle(data: RequestData[] | null): unknown[] | undefined {
  return data?.map((row) => row.data ?? row.body);
}
