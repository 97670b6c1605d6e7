export {
  stack,
  toFloat32,
  unstack,
  type Tensor,
  type TensorType,
} from '../formats/tensor/tensor.js';
export { toTensor } from '../formats/tensor/to-tensor.js';
export { BaseHandler } from '../inference/onnx/base-handler.js';
export { loadLabels, scoresByLabel } from '../inference/onnx/labels.js';
export {
  floatsOf,
  type OnnxModel,
  type Tensors,
  type TensorSpec,
} from '../inference/onnx/model.js';
export { openModel } from '../inference/onnx/open-model.js';
export { softmax, topK } from '../inference/onnx/scores.js';
export { readModelJson } from '../inference/onnx/model-json.js';
export { runRequests } from '../inference/onnx/run-requests.js';
export { readTensorRequest, type TensorRequest } from '../inference/onnx/tensor-request.js';
