import type { Command } from 'commander';

export function addTriton(program: Command): void {
  void program;
}
