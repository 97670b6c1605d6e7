// Between an ONNX signature and a config, by the rules of Triton's ONNX Runtime backend.

import type { TensorConfig, TritonConfig } from './pbtxt/config-schema.js';
import { batches, dimsAgree, innerDims, shapeText } from './shapes.js';
import { SIDES, unbatchable, type OnnxTensor, type Signature } from './signature.js';

/** Triton's `default-max-batch-size`. */
const AUTO_BATCH_SIZE = 4;

export function tensorConfigs(
  signature: Signature,
  batched: boolean,
): Required<Pick<TritonConfig, 'input' | 'output'>> {
  const configOf = ({ name, type, dims: all }: OnnxTensor): TensorConfig => {
    const dims = batched ? all.slice(1) : all;
    // Dims may not be empty. One value a row is reshaped, and the backend unwraps a scalar itself.
    if (dims.length > 0) return { name, data_type: type, dims };
    return { name, data_type: type, dims: [1], ...(batched && { reshape: { shape: [] } }) };
  };
  return { input: signature.input.map(configOf), output: signature.output.map(configOf) };
}

/** Fills in what Triton would, for a config that lacks its inputs or its outputs. */
export function completeConfig(config: TritonConfig, signature: Signature): TritonConfig {
  if (config.input && config.output) return config;
  const size = config.max_batch_size || (unbatchable(signature).length > 0 ? 0 : AUTO_BATCH_SIZE);
  return { ...tensorConfigs(signature, size > 0), ...config, max_batch_size: size };
}

/** Why Triton would not load this model under this config. */
export function misfits(config: TritonConfig, signature: Signature): string[] {
  const wrong = SIDES.flatMap((side) =>
    (config[side] ?? []).flatMap((tensor) => {
      const own = signature[side].find(({ name }) => name === tensor.name);
      if (!own) return tensor.optional ? [] : [`the model has no ${side} ${tensor.name}`];
      const dims = innerDims(tensor, config);
      const fits =
        own.dims.length === 0
          ? dims.every((dim) => dim === 1)
          : tensor.allow_ragged_batch ||
            (dimsAgree(own.dims, dims) &&
              own.dims.every((dim, axis) => dim === dims[axis] || (side === 'input' && dim < 0)));
      if (fits && own.type === tensor.data_type) return [];
      return `the ${side} ${own.name} is ${own.type} ${shapeText(own.dims)} in the model, and ${tensor.data_type} ${shapeText(dims)} in the config`;
    }),
  );
  const fed = [
    ...[
      ...(config.input ?? signature.input),
      ...(config.sequence_batching?.control_input ?? []),
    ].map(({ name }) => name),
    ...(config.sequence_batching?.state ?? []).map(({ input_name }) => input_name),
    ...(config.batch_input ?? []).flatMap(({ target_name = [] }) => target_name),
  ];
  const unfed = signature.input.filter(({ name }) => !fed.includes(name));
  const fixed = batches(config) && !(config.input && config.output) ? unbatchable(signature) : [];
  return [
    ...wrong,
    ...unfed.map(({ name }) => `the config lacks the input ${name}`),
    ...fixed.map(
      ({ name }) => `the config batches, and the first dimension of ${name} does not vary`,
    ),
  ];
}
