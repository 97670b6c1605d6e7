// Which checkpoints get the packed graph, as far as their files show without Python.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Task } from '../../../handlers/task.js';
import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import { readJsonObject } from '../../formats/values/json-file.js';

/** An embedding model has this, and may still name a generator's class. */
export const SENTENCE_MODULES = 'modules.json';

/** As in packed_families.py. */
const CLASSES = [
  'BartForConditionalGeneration',
  'CodeGenForCausalLM',
  'Gemma2ForCausalLM',
  'Gemma3ForCausalLM',
  'GemmaForCausalLM',
  'GPT2LMHeadModel',
  'GPTNeoForCausalLM',
  'GPTNeoXForCausalLM',
  'LlamaForCausalLM',
  'MarianMTModel',
  'MistralForCausalLM',
  'MT5ForConditionalGeneration',
  'Qwen2ForCausalLM',
  'Qwen3ForCausalLM',
  'T5ForConditionalGeneration',
];

export function getsPackedGraph(dir: string, task: Task | undefined): boolean {
  const generates = task ? task.checkpoint?.cached : !existsSync(join(dir, SENTENCE_MODULES));
  const { architectures } = readJsonObject(join(dir, CHECKPOINT_CONFIG));
  return generates === true && CLASSES.includes(String(architectures));
}
