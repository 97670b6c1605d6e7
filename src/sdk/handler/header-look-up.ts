/**
 * Tells whether a header is looked up by name. Copying, printing or walking the headers reads it too,
 * but only after listing their names, and as often as it reads most of the others.
 */
export function watchForLookUp(
  headers: Record<string, string>,
  name: string,
): { watched: Record<string, string>; wasLookedUp: () => boolean } {
  const others = Object.keys(headers).filter((other) => other !== name);
  const reads = new Map<string | symbol, number>();
  const readsOf = (key: string | symbol): number => reads.get(key) ?? 0;
  const readsByWalks = (): number =>
    others.map(readsOf).sort((a, b) => a - b)[others.length >> 1] ?? 1;
  let isListed = false;
  let wasReadUnlisted = false;

  const watched = new Proxy(headers, {
    ownKeys(target) {
      isListed = true;
      return Reflect.ownKeys(target);
    },
    get(target, key) {
      if (isListed) reads.set(key, readsOf(key) + 1);
      else if (key === name) wasReadUnlisted = true;
      return Reflect.get(target, key) as unknown;
    },
  });
  return { watched, wasLookedUp: () => wasReadUnlisted || readsOf(name) > readsByWalks() };
}
