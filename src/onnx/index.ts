export { stack, toFloat32, unstack, type Tensor, type TensorType } from '../bodies/tensor.js';
export { toTensor } from '../bodies/to-tensor.js';
export { BaseHandler } from './base-handler.js';
export { loadLabelMapping } from './labels.js';
export type { OnnxModel, Tensors, TensorSpec } from './model.js';
export { openModel } from './open-model.js';
export { softmax, topK } from './scores.js';
