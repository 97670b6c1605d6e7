// A hub model's PyTorch checkpoint, as a folder for the exporter, whose Python never asks the hub itself.

import { join, posix } from 'node:path';
import { sentenceModuleFiles } from '../../formats/model-dir/sentence-modules.js';
import { scratchFolder } from '../models/archive/scratch.js';
import type { Snapshot } from '../models/hub/snapshot.js';

/** Configs and tokenizers. */
const SETTINGS = /\.(json|txt|model|spm|jinja)$/;
/** In order of preference. */
const WEIGHTS = [/^model[^/]*\.safetensors$/, /^pytorch_model[^/]*\.bin$/];
const MODULE_WEIGHTS = ['model.safetensors', 'pytorch_model.bin'];

export class HubCheckpoint {
  /** Links to what has been fetched. */
  readonly dir = scratchFolder();

  private constructor(
    private readonly snapshot: Snapshot,
    private readonly settings: string[],
    private readonly weights: string[],
  ) {}

  /**
   * Undefined unless all of one can be had. Without one of its settings, Python would use a default,
   * in the export and in its proof alike.
   */
  static of(snapshot: Snapshot): HubCheckpoint | undefined {
    const matching = (pattern: RegExp): string[] =>
      snapshot.names.filter((name) => pattern.test(name));
    const canGet = (names: string[]): boolean => names.every((name) => snapshot.canGet(name));
    const settings = matching(SETTINGS);
    const weights = WEIGHTS.map(matching).find((names) => names.length > 0 && canGet(names));
    return weights && canGet(settings) ? new HubCheckpoint(snapshot, settings, weights) : undefined;
  }

  /** @param check Sees the folder before the weights are fetched, and may refuse the model. */
  async fetch(check?: () => Promise<void>): Promise<void> {
    await this.link(this.settings);
    await check?.();
    await this.link([...this.weights, ...this.moduleWeights()]);
  }

  private moduleWeights(): string[] {
    const folders = new Set(sentenceModuleFiles(this.dir).map((name) => posix.dirname(name)));
    return [...folders].flatMap(
      (folder) =>
        MODULE_WEIGHTS.map((name) => posix.join(folder, name)).find((name) =>
          this.snapshot.has(name),
        ) ?? [],
    );
  }

  private async link(names: string[]): Promise<void> {
    for (const name of names) await this.snapshot.link(name, join(this.dir, name));
  }
}
