// Which sequences share a shelf, and so a run. In a run of the packed graph, each new token is scored
// against all of the shelf, its own text or not. That waste is weighed against another pass over the weights.

import type { Cache } from '../cache/cache.js';
import type { Seat, Shelf } from '../cache/seat.js';
import { lengthOf, pathTo } from '../cache/token-store.js';
import type { Feed } from './runner.js';

/** What some seats bring to a run. */
interface Load {
  /** New tokens. */
  fed: number;
  /** Cached tokens. */
  held: number;
}

interface Group extends Load {
  shelf: Shelf;
  /** The pairs of a new and a cached token that attention really needs. */
  needed: number;
}

/** @param pass What a run costs by itself, in pairs of a new and a cached token. */
export function reshelve(feeds: readonly Feed[], cache: Cache, pass: number): void {
  const fedOf = new Map(feeds.map(({ seat, ids }) => [seat, ids.length * (ids[0]?.length ?? 0)]));
  for (const group of groupsOf(fedOf))
    if (wasteOf(group) > 2 * pass) cache.move(worthParting(group.shelf, fedOf, pass));

  const groups = groupsOf(fedOf)
    // A seat that is not fed now is between two chunks of its prompt, and would soon leave again.
    .filter(({ shelf }) => [...shelf.seats].every((seat) => fedOf.has(seat)))
    .sort((a, b) => b.held - a.held);
  const merged: Group[] = [];
  for (const group of groups) {
    const host = merged.find((other) => {
      const waste = wasteOf(joined(other, group));
      return waste - wasteOf(other) - wasteOf(group) < pass && waste < 2 * pass;
    });
    if (host) {
      Object.assign(host, joined(host, group));
      cache.move([...group.shelf.seats], host.shelf);
    } else {
      merged.push(group);
    }
  }
}

function groupsOf(fedOf: ReadonlyMap<Seat, number>): Group[] {
  const groups = new Map<Shelf, Group>();
  for (const [seat, fed] of fedOf) {
    const { shelf } = seat;
    const held = shelf.own.size + shelf.source.size;
    const group = groups.get(shelf) ?? { shelf, fed: 0, held, needed: 0 };
    group.fed += fed;
    group.needed += fed * (seat.length + lengthOf(seat.source));
    groups.set(shelf, group);
  }
  return [...groups.values()];
}

/** The seats whose leaving saves clearly more than the run that it adds, if there are any. */
function worthParting(shelf: Shelf, fedOf: ReadonlyMap<Seat, number>, pass: number): Seat[] {
  // Prompts that are being read come to lie at one end, and long texts at the other.
  const loads = [...shelf.seats]
    .map((seat) => ({ seat, fed: fedOf.get(seat) ?? 0, held: heldAlone(seat) }))
    .sort((a, b) => a.fed / (a.held + 1) - b.fed / (b.held + 1));
  const first: Load = { fed: 0, held: 0 };
  const rest = loads.reduce<Load>((a, b) => ({ fed: a.fed + b.fed, held: a.held + b.held }), first);
  let [leaving, saved]: [typeof loads, number] = [[], 2 * pass];
  loads.forEach(({ fed, held }, index) => {
    Object.assign(first, { fed: first.fed + fed, held: first.held + held });
    Object.assign(rest, { fed: rest.fed - fed, held: rest.held - held });
    if (crossing(first, rest) <= saved) return;
    saved = crossing(first, rest);
    leaving = first.held < rest.held ? loads.slice(0, index + 1) : loads.slice(index + 1);
  });
  return leaving.map(({ seat }) => seat);
}

/** Its tokens but for those of a prefix that another seat has too. Beams part after the prompt. */
function heldAlone({ rows, length, source, startLength }: Seat): number {
  let shared = rows[0];
  while (shared && (shared.holders === 1 || shared.position >= startLength - 1))
    shared = shared.parent;
  return length - lengthOf(shared) + lengthOf(source);
}

const crossing = (a: Load, b: Load): number => a.fed * b.held + b.fed * a.held;

const wasteOf = ({ fed, held, needed }: Group): number => fed * held - needed;

function joined(host: Group, guest: Group): Group {
  // A prefix that lies on both shelves would be held once. One seat stands for the guest's others.
  const [seat] = guest.shelf.seats;
  const common = lengthOf(host.shelf.own.match(pathTo(seat?.rows[0]).map(({ id }) => id)));
  return {
    shelf: host.shelf,
    fed: host.fed + guest.fed,
    held: host.held + guest.held - common,
    needed: host.needed + guest.needed,
  };
}
