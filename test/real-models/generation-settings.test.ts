import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, hasSharedData, sharedData } from '../support/files.js';
import { exported } from '../support/real-models.js';

test.runIf(hasSharedData)(
  'export keeps hidden the settings of config.json that generation_config.json hides',
  async () => {
    const source = (name) => readFileSync(sharedData(`cases/bart/${name}`));
    const adding = (name, more) => JSON.stringify({ ...JSON.parse(String(source(name))), ...more });
    const copied = ['model.safetensors', 'tokenizer.json', 'tokenizer_config.json'];
    const checkpoint = folderWith({
      ...Object.fromEntries(copied.map((name) => [name, source(name)])),
      'config.json': adding('config.json', { no_repeat_ngram_size: 1, prefix: 'In short: ' }),
      'generation_config.json': adding('generation_config.json', { max_length: 40 }),
    });
    const { dir, report } = await exported(checkpoint);
    expect(report).toMatch(/^Verified against/m);
    expect(readFileSync(join(dir, 'generation_config.json'), 'utf8')).not.toContain('ngram');
  },
);
