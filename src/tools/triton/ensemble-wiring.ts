// Connects the steps of an ensemble: each input takes the nearest earlier tensor of its name.

import type { EnsembleStep, TensorConfig, TritonConfig } from './pbtxt/config-schema.js';
import { batches, dimsAgree, fullDims, shapeText } from './shapes.js';

export interface Step {
  name: string;
  config: TritonConfig;
}

export interface WiringOptions {
  /** From an input's name to that of the tensor that feeds it, where the two differ. */
  connect?: Map<string, string>;
  /** Inputs of later steps that the client sends. */
  input?: string[];
}

/** A tensor of the ensemble, and the step whose config describes it. */
interface Wire {
  name: string;
  tensor: TensorConfig;
  step: Step;
  isUsed?: boolean;
}

export function wireEnsemble(
  steps: Step[],
  { connect = new Map<string, string>(), input: extra = [] }: WiringOptions,
): TritonConfig {
  const laterInputs = steps.slice(1).flatMap(({ config }) => config.input ?? []);
  for (const name of [...connect.keys(), ...extra])
    if (!laterInputs.some((tensor) => tensor.name === name))
      throw new Error(`No step after the first has an input ${name}`);

  const { inputs, outputs, feeds } = connectSteps(steps, connect, extra);
  const finals = outputs.at(-1) ?? [];
  nameWires(inputs, outputs.slice(0, -1).flat(), finals);

  const step = steps.map(({ name }, index): EnsembleStep => {
    const own = outputs[index] ?? [];
    const used = own === finals ? own : own.filter(({ isUsed }) => isUsed);
    if (used.length === 0) throw new Error(`No later step uses any output of ${name}`);
    for (const { tensor } of own.filter((wire) => !used.includes(wire)))
      console.error(`warning: the output ${tensor.name} of ${name} is not used by a later step`);
    return {
      model_name: name,
      model_version: -1,
      input_map: Object.fromEntries(
        [...(feeds[index] ?? [])].map(([key, wire]) => [key, wire.name]),
      ),
      output_map: Object.fromEntries(used.map((wire) => [wire.tensor.name ?? '', wire.name])),
    };
  });

  const size = Math.min(...steps.map(({ config }) => config.max_batch_size ?? 0));
  // Triton applies each step's own reshape and labels.
  const described = ({ name, tensor, step: { config } }: Wire): TensorConfig => {
    const { data_type, dims, optional, is_shape_tensor } = tensor;
    return {
      name,
      data_type,
      dims: size > 0 ? dims : fullDims(tensor, config),
      optional,
      is_shape_tensor,
    };
  };
  return {
    platform: 'ensemble',
    max_batch_size: size,
    input: inputs.map(described),
    output: finals.map(described),
    ensemble_scheduling: { step },
  };
}

/** `outputs` and `feeds` are by step. */
function connectSteps(
  steps: Step[],
  connect: Map<string, string>,
  extra: string[],
): { inputs: Wire[]; outputs: Wire[][]; feeds: Map<string, Wire>[] } {
  const inputs: Wire[] = [];
  const outputs: Wire[][] = [];
  const feeds = steps.map((step, index) => {
    const wireOf = (tensor: TensorConfig): Wire => ({ name: tensor.name ?? '', tensor, step });
    const feed = new Map<string, Wire>();
    for (const tensor of step.config.input ?? []) {
      const { name = '' } = tensor;
      const fromClient = index === 0 || extra.includes(name);
      const wanted = fromClient ? name : (connect.get(name) ?? name);
      const available = fromClient ? inputs : [...inputs, ...outputs.flat()];
      let wire = available.findLast((known) => known.name === wanted);
      if (wire) checkAgreement(wire, tensor, step, inputs.includes(wire));
      else if (fromClient) inputs.push((wire = wireOf(tensor)));
      else if (tensor.optional && !connect.has(name)) continue;
      else
        throw new Error(
          `${step.name} needs the input ${wanted}, and the steps before it have only ${[...new Set(available.map((known) => known.name))].join(', ')}. ` +
            `Feed it with --connect TENSOR=${name}, or let the client send it with --input ${name}.`,
        );
      wire.isUsed = true;
      if (!tensor.optional) wire.tensor = { ...wire.tensor, optional: undefined };
      feed.set(name, wire);
    }
    outputs.push((step.config.output ?? []).map(wireOf));
    return feed;
  });
  return { inputs, outputs, feeds };
}

function checkAgreement(wire: Wire, tensor: TensorConfig, step: Step, isInput: boolean): void {
  const [given, taken] = [fullDims(wire.tensor, wire.step.config), fullDims(tensor, step.config)];
  const both =
    `${wire.step.name} ${isInput ? 'takes' : 'gives'} ${wire.name} as ${wire.tensor.data_type} ${shapeText(given)}, ` +
    `and ${step.name} takes ${tensor.name} as ${tensor.data_type} ${shapeText(taken)}`;
  if (wire.tensor.data_type !== tensor.data_type) throw new Error(`The types differ: ${both}`);
  if (dimsAgree(given, taken)) return;
  // Between a step that batches and one that does not, Triton adds or drops a batch dimension of 1.
  if (
    batches(wire.step.config) === batches(step.config) ||
    !dimsAgree(wire.tensor.dims ?? [], tensor.dims ?? [])
  )
    throw new Error(`The shapes differ: ${both}`);
  console.error(`warning: ${both}, which works only for a batch of one`);
}

/** An ensemble has one namespace, in which the client's names come first. */
function nameWires(inputs: Wire[], between: Wire[], finals: Wire[]): void {
  const taken = new Set([...inputs, ...finals].map(({ name }) => name));
  const rename = (wire: Wire, suffix: string): void => {
    const stem = `${wire.name}_${suffix}`;
    wire.name = stem;
    for (let number = 2; taken.has(wire.name); number++) wire.name = `${stem}_${number}`;
    taken.add(wire.name);
  };
  for (const wire of finals.filter(({ name }) => inputs.some((input) => input.name === name))) {
    rename(wire, 'out');
    console.error(
      `warning: ${wire.tensor.name} is an input too, so the ensemble's output is ${wire.name}`,
    );
  }
  for (const wire of between) rename(wire, isNvtabular(wire.step.config) ? 'nvt' : wire.step.name);
}

function isNvtabular({ backend, parameters = {} }: TritonConfig): boolean {
  return backend === 'nvtabular' || ('python_module' in parameters && 'output_model' in parameters);
}
