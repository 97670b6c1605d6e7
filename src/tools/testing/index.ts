export {
  loadModel,
  type LoadModelOptions,
  type TestModel,
  type TestRequestOptions,
  type TestResponse,
} from './load-model.js';
export { mockContext, type MockContextOptions } from './mock-context.js';
export { differenceFrom, readRecording, type RecordedCase } from './recording.js';
