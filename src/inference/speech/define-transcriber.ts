import { SPEECH_FEATURES } from '../../formats/model-dir/companions.js';
import { modelFiles } from '../../formats/model-dir/unsupported.js';
import { isRecord } from '../../formats/values/record.js';
import type { Context } from '../../sdk/handler/context.js';
import type { Handle } from '../../sdk/handler/define.js';
import { invalidInput } from '../../sdk/handler/errors.js';
import { handlerSettings, readParameters } from '../../sdk/handler/handler-settings.js';
import { formFieldsOf, readAudioRequest } from '../audio/read-audio.js';
import { machineryFor, type Work } from '../generation/engine.js';
import { openRunner } from '../generation/runners/open-runner.js';
import { openGeneratorPart } from '../onnx/open-model.js';
import { warnOfUnsupported } from '../onnx/warn-unsupported.js';
import { defineWithRoutes } from '../openai/routes.js';
import { loadTokenizer } from '../text/load-tokenizer.js';
import { audioRoute } from './openai-routes.js';
import { pipelineAnswer } from './pipeline-answer.js';
import { inspectSpeechModel, PARAMETERS, statedIn, statedParameters } from './settings.js';
import { transcription, type Listener } from './transcribe.js';
import { Whisper } from './whisper.js';

const ROUTES = {
  'v1/audio/transcriptions': audioRoute('transcribe'),
  'v1/audio/translations': audioRoute('translate'),
};

/** Builds the `handle` of a Whisper model that `export` wrote. Requests share the decoder's steps. */
export function defineTranscriber(): Handle {
  return defineWithRoutes<Listener, Work, unknown>(
    {
      initialize: loadListener,

      async prepare(input, listener, context, idx) {
        const form = formFieldsOf(context.requestProcessor?.[idx], ['language', 'prompt']);
        const request = readAudioRequest(input, form, { ...PARAMETERS, generate_kwargs: true });
        const { generate_kwargs: nested, ...others } = request.parameters;
        if (!isRecord(nested ?? {})) invalidInput('"generate_kwargs" must be an object');
        const given = readParameters({ ...others, ...(nested as object) }, PARAMETERS);
        const parameters = { ...listener.defaults, ...given };
        const run = await transcription(request.file, parameters, listener, context.costOf(idx));
        return async function* () {
          return pipelineAnswer(yield* run(), parameters.return_timestamps === true, listener);
        };
      },

      inference: (batch) => batch.map((work) => work()),
    },
    () => ROUTES,
  );
}

async function loadListener(context: Context): Promise<Listener> {
  const files = modelFiles(context.modelDir, context.modelYamlConfig);
  const stated = statedIn(files);
  const whisper = new Whisper(files, stated);
  const defaults = { ...statedParameters(stated), ...handlerSettings(context, PARAMETERS) };
  // A language that the model lacks is the config's fault, and not each client's.
  whisper.startFor({ ...defaults, timestamps: defaults.return_timestamps === true });
  warnOfUnsupported(context, inspectSpeechModel);
  const tokenizer = await loadTokenizer(context);
  const features = await openGeneratorPart(context, SPEECH_FEATURES);
  const { runner } = await openRunner(context, false, tokenizer.facts.padId);
  // There is no text to guess from.
  const machinery = machineryFor({ ...runner, speculates: false }, context, false);
  return { ...machinery, whisper, features, tokenizer, stated, defaults };
}
