import { Option } from 'commander';
import { ENVELOPE_NAMES } from '../worker/envelopes/index.js';

export const MODEL_HELP =
  'a folder, a versioned bundle, .mar, .tar.gz, .zip, .onnx, or hf:<org>/<name>[@<revision>][:<file>.onnx]';
export const HANDLER_HELP = "a file or a built-in's name, in place of the model's own";

export function envelopeOption(): Option {
  return new Option('--envelope <name>', "the frontend's service_envelope").choices(ENVELOPE_NAMES);
}
