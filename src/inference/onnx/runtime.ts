import { createRequire, Module } from 'node:module';
import * as common from 'onnxruntime-common';
import type * as Ort from 'onnxruntime-node';

let runtime: typeof Ort | undefined;

/** Loads ONNX Runtime on first use, so that a model without it never pays for the addon. */
export function onnxRuntime(): typeof Ort {
  if (runtime) return runtime;
  process.env.ORT_DISABLE_TELEMETRY = '1';
  // Source maps are on for a handler's own code. Reading the library's would slow the start.
  const { sourceMapsEnabled } = process;
  process.setSourceMapsEnabled(false);
  try {
    const require = createRequire(createRequire(import.meta.url).resolve('onnxruntime-node'));
    lendCommonPart(require);
    runtime = require('./index.js') as typeof Ort;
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

/** The library's JavaScript is some twenty files, which take 10 ms to load. The worker's bytecode holds them too. */
function lendCommonPart(require: NodeJS.Require): void {
  const { version } = require('./version.js') as { version: string };
  if (version !== common.env.versions.common) return;
  const filename = require.resolve('onnxruntime-common');
  require.cache[filename] ??= Object.assign(new Module(filename), {
    filename,
    exports: common,
    loaded: true,
  });
}
