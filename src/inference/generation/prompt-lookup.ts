/** A shorter match says too little of what follows. */
const LEAST_MATCH = 2;
/** A match this long is trusted as far as any. */
const FULL_MATCH = 8;
/** Only the latest places of a pair are looked at. */
const KEPT_PLACES = 8;

/**
 * Guesses how a text goes on, from where its last tokens stood before. The model checks a guess in
 * the run that it would make anyway, so a wrong one costs little, and changes nothing.
 */
export class PromptLookup {
  private readonly ids: number[] = [];
  /** For a pair of tokens, the places that come after it. */
  private readonly places = new Map<number, number[]>();

  constructor(prompt: readonly number[]) {
    for (const id of prompt) this.push(id);
  }

  push(id: number): void {
    const { length } = this.ids;
    if (length >= LEAST_MATCH) {
      const key = this.lastPair();
      this.places.set(key, [length, ...(this.places.get(key) ?? []).slice(0, KEPT_PLACES - 1)]);
    }
    this.ids.push(id);
  }

  /** The longer the match, the longer the guess. */
  guess(most: number): number[] {
    const { ids } = this;
    let [place, matched] = [0, 0];
    for (const candidate of this.places.get(this.lastPair()) ?? []) {
      let length = 0;
      while (length < FULL_MATCH && length < candidate) {
        if (ids[candidate - 1 - length] !== ids[ids.length - 1 - length]) break;
        length++;
      }
      if (length > matched) [place, matched] = [candidate, length];
    }
    const count = Math.min(most, matched === FULL_MATCH ? most : matched - 1);
    // Where the place is near the end, the text is taken to repeat with that period.
    return Array.from(
      { length: Math.max(count, 0) },
      (_, at) => ids[place + (at % (ids.length - place))] as number,
    );
  }

  private lastPair(): number {
    return (this.ids.at(-2) ?? 0) * 2 ** 24 + (this.ids.at(-1) ?? 0);
  }
}
