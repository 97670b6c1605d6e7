import type { Command } from 'commander';

export function addSquad(program: Command): void {
  void program;
}
