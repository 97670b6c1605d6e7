// Finds the settings with which a peer does a row's work fastest on this machine.

import { cpus } from 'node:os';
import { remembered } from './peer-files.js';
import { threads } from './setup.js';

const FINALISTS = 3;

/** Each inner list is one setting's alternatives, with the likeliest first. */
export type Choices = string[][];

/**
 * Changes one setting at a time, and keeps a change that helps. One timing can mislead, so the
 * fastest few then run again. The winner is remembered.
 *
 * @param title Names the peer, its version and the work.
 * @param rateWith Gets the settings joined by spaces. More is better.
 */
export function bestSettings(
  title: string,
  choices: Choices,
  rateWith: (settings: string) => Promise<number>,
): Promise<string> {
  return remembered('winners', [title, choices, threads, cpus()[0]?.model], async () => {
    const totals = new Map<string, number>();
    const totalOf = (settings: string): number => totals.get(settings) ?? 0;
    const tryOut = async (settings: string): Promise<void> => {
      const rate = await rateWith(settings);
      console.error(`${title}: ${rate.toFixed(1)} in a trial of ${settings}`);
      totals.set(settings, totalOf(settings) + rate);
    };
    const fastestFirst = (all: string[]): string[] => all.sort((a, b) => totalOf(b) - totalOf(a));

    let best = choices.map(([first = '']) => first);
    await tryOut(joined(best));
    for (const [at, [, ...others]] of choices.entries()) {
      for (const other of others) {
        const changed = best.with(at, other);
        await tryOut(joined(changed));
        if (totalOf(joined(changed)) > totalOf(joined(best))) best = changed;
      }
    }
    const finalists = fastestFirst([...totals.keys()]).slice(0, FINALISTS);
    for (const settings of finalists) await tryOut(settings);
    return fastestFirst(finalists)[0] ?? '';
  });
}

function joined(settings: string[]): string {
  return settings.filter(Boolean).join(' ');
}
