export { defineTranscriber } from '../inference/speech/define-transcriber.js';
