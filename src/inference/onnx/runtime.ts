import { createRequire } from 'node:module';
import type * as Ort from 'onnxruntime-node';

let runtime: typeof Ort | undefined;

/** Loads ONNX Runtime on first use, so that a model without it never pays for the addon. */
export function onnxRuntime(): typeof Ort {
  if (runtime) return runtime;
  process.env.ORT_DISABLE_TELEMETRY = '1';
  // Source maps are on for a handler's own code. Reading the library's two dozen would slow the start.
  const { sourceMapsEnabled } = process;
  process.setSourceMapsEnabled(false);
  try {
    runtime = createRequire(import.meta.url)('onnxruntime-node') as typeof Ort;
  } finally {
    process.setSourceMapsEnabled(sourceMapsEnabled);
  }

  // When it builds its first tensor, the library decides for good how to hold float16. Given
  // Node 24's Float16Array it picks that, which its own addon then refuses.
  const float16Array = Object.getOwnPropertyDescriptor(globalThis, 'Float16Array');
  if (float16Array) {
    Reflect.deleteProperty(globalThis, 'Float16Array');
    new runtime.Tensor('float32', [0]);
    Object.defineProperty(globalThis, 'Float16Array', float16Array);
  }
  return runtime;
}
