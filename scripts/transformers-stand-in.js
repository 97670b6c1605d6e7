// All that the structured-output library needs of transformers.js, which takes 60 MB to load.

export class LogitsProcessor {}

export class LogitsProcessorList {
  processors = [];

  push(processor) {
    this.processors.push(processor);
  }
}
