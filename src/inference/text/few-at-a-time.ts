const AT_ONCE = 16;

/** Keeps the tokenizer's threads busy, and yet lets an excess show before all of it is built. */
export async function fewAtATime<Item, Result>(
  items: readonly Item[],
  make: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += AT_ONCE) {
    // None may still be adding to a cost when its request's next try begins.
    for (const made of await Promise.allSettled(items.slice(start, start + AT_ONCE).map(make))) {
      if (made.status === 'rejected') throw made.reason;
      results.push(made.value);
    }
  }
  return results;
}
