// The exporter's Python process. It lives through the export and its proof, since PyTorch is slow to import.

import { exportPython } from './environment.js';
import { startPython, type PythonProgram } from './python-program.js';
import beam_margins from './python/beam_margins.py';
import checkpoint from './python/checkpoint.py';
import detectors from './python/detectors.py';
import graph_check from './python/graph_check.py';
import image_embedder from './python/image_embedder.py';
import last_token_head from './python/last_token_head.py';
import lone_encoder from './python/lone_encoder.py';
import main from './python/main.py';
import marian_tokenizer from './python/marian_tokenizer.py';
import module_reference from './python/module_reference.py';
import packed_families from './python/packed_families.py';
import packed_feeds from './python/packed_feeds.py';
import packed_graph from './python/packed_graph.py';
import packed_layers from './python/packed_layers.py';
import packed_modules from './python/packed_modules.py';
import packed_parts from './python/packed_parts.py';
import packed_writer from './python/packed_writer.py';
import pipeline_reference from './python/pipeline_reference.py';
import recording from './python/recording.py';
import sentence_modules from './python/sentence_modules.py';
import sentence_reference from './python/sentence_reference.py';
import speech_graph from './python/speech_graph.py';
import speech_reference from './python/speech_reference.py';
import support from './python/support.py';
import text_module from './python/text_module.py';
import timm_model from './python/timm_model.py';
import tokenizer_files from './python/tokenizer_files.py';
import torch_module from './python/torch_module.py';
import { recordsForPython } from './tasks.js';

const SOURCES = {
  beam_margins,
  checkpoint,
  detectors,
  graph_check,
  image_embedder,
  last_token_head,
  lone_encoder,
  main,
  marian_tokenizer,
  module_reference,
  packed_families,
  packed_feeds,
  packed_graph,
  packed_layers,
  packed_modules,
  packed_parts,
  packed_writer,
  pipeline_reference,
  recording,
  sentence_modules,
  sentence_reference,
  speech_graph,
  speech_reference,
  support,
  text_module,
  timm_model,
  tokenizer_files,
  torch_module,
};

export interface InputShape {
  name?: string;
  dims: number[];
  type: string;
}

export interface Job {
  kind: 'checkpoint' | 'module';
  source: string;
  out: string;
  task?: string;
  /** A generator's. By default it is packed, if the model can be. */
  graph?: 'packed' | 'optimum';
  modelFile?: string;
  inputs?: InputShape[];
  /** A folder, whose tokenizer takes the place of the source's own. */
  tokenizer?: string;
  /** The source's `index_to_name.json`, which need not lie beside its checkpoint. */
  labels?: string;
}

/** Its calls are the methods of main.py's `Exporter`. */
export type Exporter = PythonProgram;

/** The process starts at the first call, so a job that needs no Python installs none. */
export function exporterFor(job: Job): Exporter {
  let ready: Promise<string> | undefined;
  let started: Exporter | undefined;
  return {
    async call(method, keywords) {
      const python = await (ready ??= exportPython());
      const whole = { ...job, tasks: recordsForPython() };
      started ??= startPython(python, {
        name: 'The exporter',
        sources: SOURCES,
        main: 'main',
        job: whole,
      });
      return started.call(method, keywords);
    },
    close: () => started?.close(),
  };
}
