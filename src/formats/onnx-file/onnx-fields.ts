// The field numbers and codes of onnx.proto that a graph is edited with.

export const MODEL = { irVersion: 1, graph: 7, operatorSet: 8, metadata: 14 };
export const OPERATOR_SET = { version: 2 };
export const GRAPH = { node: 1, name: 2, initializer: 5, input: 11, output: 12 };
/** Of an input or output; then of its type; then of that type's tensor. */
export const VALUE = { name: 1, type: 2, tensor: 1, elementType: 1 };
export const NODE = { input: 1, output: 2, opType: 4, attribute: 5, domain: 7 };
export const ATTRIBUTE = { name: 1, int: 3, graph: 6, ints: 8, strings: 9, type: 20 };
export const TENSOR = { dims: 1, type: 2, name: 8, rawData: 9, externalData: 13, location: 14 };
export const ENTRY = { key: 1, value: 2 };
/** From a graph's input or output to its dimensions. */
export const DIMS_PATH = [2, 1, 2, 1];

export const INT_ATTRIBUTE = 2;
export const FLOAT32 = 1;
export const INT64 = 7;
export const EXTERNAL = 1;
