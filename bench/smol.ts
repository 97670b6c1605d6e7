// SmolLM2, and the kinds of work that it is given.

import type { Deck } from './deck.js';
import { continuing, type Ask } from './generators.js';

export const SMOL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const WORDS = 600;

export interface Workload {
  work: string;
  clients: number;
  /** Whether the prompts are short, long, or long with a beginning in common that is new or known. */
  prompts: 'short' | 'long' | 'shared' | 'seen';
  /** Of llama-server's weights. */
  weights: 'f16' | 'f32' | 'q8_0';
  target: number;
  /** One round's requests. Each call gives new ones. */
  deal: () => Ask[];
}

export function workloadsFrom(deck: Deck): Workload[] {
  const times = (length: number, make: () => Ask): Ask[] => Array.from({ length }, make);
  const chats = (system: string): Ask[] =>
    times(8, () => continuing(chat(system, deck.next()), 32));
  const known = deck.passage(WORDS);
  return [
    {
      work: '8 clients, short prompts',
      clients: 8,
      prompts: 'short',
      weights: 'f16',
      target: 1,
      deal: () => times(24, () => continuing(deck.next(), 16 + Math.floor(48 * deck.random()))),
    },
    {
      work: '4 clients, long prompts of their own',
      clients: 4,
      prompts: 'long',
      weights: 'f16',
      target: 1.2,
      deal: () => times(4, () => continuing(deck.passage(WORDS), 64)),
    },
    {
      work: '8 clients, a new system prompt',
      clients: 8,
      prompts: 'shared',
      weights: 'f16',
      target: 3,
      deal: () => chats(deck.passage(WORDS)),
    },
    {
      work: '8 clients, a system prompt already seen',
      clients: 8,
      prompts: 'seen',
      weights: 'f16',
      target: 1,
      deal: () => chats(known),
    },
    {
      work: '1 client, short prompts',
      clients: 1,
      prompts: 'short',
      weights: 'f32',
      target: 0.9,
      deal: () => times(3, () => continuing(deck.next(), 48)),
    },
  ];
}

/** As the model's chat template writes it. */
function chat(system: string, user: string): string {
  return `<|im_start|>system\n${system}<|im_end|>\n<|im_start|>user\n${user}<|im_end|>\n<|im_start|>assistant\n`;
}
