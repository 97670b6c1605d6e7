// From a request's body to the sequences that answer it.

import type { Cost } from '../../sdk/handler/cost.js';
import { invalidInput } from '../../sdk/handler/errors.js';
import { fewAtATime } from '../text/few-at-a-time.js';
import { IN_PARTS, isChat, readTextRequest, textOf } from '../text/read-text.js';
import type { Tokenizer } from '../text/tokenizer.js';
import { readMessages, type Message } from './chat/messages.js';
import type { ChatTemplate } from './chat/template.js';
import { Completion } from './completion.js';
import { processorsFor } from './logits-processors.js';
import { Sequence } from './sequence.js';
import { RULES, UNIMPLEMENTED, type Settings } from './setting-rules.js';
import { checkTokenIds, requestSettings, type ModelSettings } from './settings.js';
import { stopStringsFor } from './stop-strings.js';

/** What reading a request takes of a model. */
export interface Reader {
  isCausal: boolean;
  tokenizer: Tokenizer;
  settings: ModelSettings;
  /** How many tokens the model scores, if its graph says. */
  vocabulary: number | undefined;
  template: ChatTemplate;
}

export interface Chat {
  messages: Message[];
  /** Whether the answer goes on with the last message. */
  continues: boolean;
}

export interface Request {
  prompts: (string | Chat)[];
  /** Each prompt's in turn: one, or one for each independent draw. */
  completions: Completion[];
  settings: Settings;
  isList: boolean;
  cost: Cost;
}

const KNOWN = { ...RULES, ...UNIMPLEMENTED };

/** @throws PredictionException with 400 */
export async function readRequest(input: unknown, reader: Reader, cost: Cost): Promise<Request> {
  const { isCausal } = reader;
  const tokenizer = reader.tokenizer.chargedTo(cost);
  const { inputs, isList, parameters } = readTextRequest(input, cost, {
    chats: isCausal,
    parameters: KNOWN,
  });
  const { settings: asked, given } = requestSettings(reader.settings, parameters);
  if (asked.stream && (isList || asked.return_tensors))
    invalidInput('a stream is the text for one input');
  cost.check(
    'inputs',
    inputs.length * asked.num_return_sequences,
    'Each counts num_return_sequences times',
  );
  cost.check(
    'characters',
    inputs.length * (asked.prefix?.length ?? 0),
    'The prefix counts for each input',
  );
  checkTokenIds(asked, (id) => isKnownToken(id, reader));
  const settings = isCausal
    ? await withRoomForPrefix(asked, given, { ...reader, tokenizer })
    : asked;
  const completesStop = stopStringsFor(reader.tokenizer, settings.stop_strings);
  const steering = { settings, processors: processorsFor(settings), completesStop };
  const draws = settings.num_beams > 1 ? 1 : settings.num_return_sequences;
  const { maxLength } = tokenizer.facts;
  const { truncate = Infinity, truncation } = settings;
  const mayTruncate = truncate <= maxLength || (truncation && truncation !== 'do_not_truncate');
  const cutter = truncate < maxLength ? tokenizer.limitedTo(truncate) : tokenizer;

  const prompts = inputs.map((item) =>
    isCausal && isChat(item) ? chatOf(item, settings, cost) : textOf(item),
  );
  const completions = await fewAtATime(prompts, async (asked) => {
    // A template writes the special tokens itself.
    const prompt = await (typeof asked === 'string'
      ? cutter.encode((settings.prefix ?? '') + asked)
      : cutter.withoutSpecialTokens().encode(await reader.template.render(asked.messages, asked)));
    const start = isCausal ? prompt.ids : [settings.decoder_start_token_id as number];
    const room = maxLength - start.length;
    if ((prompt.truncated && !mayTruncate) || room < 1) {
      const remedy = isCausal ? '' : '; the parameter "truncation": true cuts it to fit';
      invalidInput(`the text is too long for the model, which takes ${maxLength} tokens${remedy}`);
    }
    if (prompt.ids.length === 0) invalidInput('the text is empty');

    const wanted = settings.max_new_tokens ?? (settings.max_length ?? maxLength) - start.length;
    if (wanted < 1)
      invalidInput(`the text has ${start.length} tokens, and max_length is ${settings.max_length}`);
    // A default limit gives way to the model's; one that the client asked for cannot.
    if (wanted > room && (given.max_new_tokens ?? given.max_length) !== undefined) {
      invalidInput(`${wanted} new tokens were asked for, and the model has room for ${room}`);
    }
    const limit = Math.min(wanted, room);
    cost.add('promptTokens', draws * prompt.ids.length, IN_PARTS);
    cost.add('newTokens', draws * limit, 'Send fewer inputs, or lower max_new_tokens');
    return Array.from({ length: draws }, (_, draw) => {
      const sequence = new Sequence(prompt, start, limit, steering, draw);
      return new Completion(sequence, reader.tokenizer, settings, isCausal ? start : []);
    });
  });
  const request = { prompts, completions: completions.flat(), settings, isList, cost };
  if (!settings.stream && !settings.return_tensors) {
    const echoed = prompts
      .map((_, at) => repeatedOf(request, reader, at))
      .flatMap((one) =>
        typeof one === 'string' ? one : one.messages.map(({ content }) => content),
      )
      .reduce((sum, { length }) => sum + length, 0);
    cost.add(
      'answerBytes',
      echoed * settings.num_return_sequences,
      'Set return_full_text to false',
    );
  }
  return request;
}

export function isKnownToken(id: number, { vocabulary, tokenizer }: Reader): boolean {
  return vocabulary ? id < vocabulary : tokenizer.tokenOf(id) !== '';
}

function chatOf(given: unknown, settings: Settings, cost: Cost): Chat {
  const messages = readMessages(given, cost);
  const continues = settings.continue_final_message ?? messages.at(-1)?.role === 'assistant';
  return { messages, continues };
}

/** What the answer to a request's input repeats of it: a causal model's prompt, or nothing. */
export function repeatedOf(
  { prompts, settings }: Request,
  { isCausal }: Reader,
  index: number,
): string | Chat {
  return isCausal && (settings.return_full_text ?? !settings.stream) ? (prompts[index] ?? '') : '';
}

/** What a stream begins with. */
export function echoOf(request: Request, reader: Reader): string {
  const repeated = repeatedOf(request, reader, 0);
  return typeof repeated === 'string' ? repeated : '';
}

/** The pipeline does not count a prefix towards `max_length`, nor towards a caller's `min_length`. */
async function withRoomForPrefix(
  settings: Settings,
  given: Partial<Settings>,
  { tokenizer, settings: { configured } }: Reader,
): Promise<Settings> {
  if (!settings.prefix) return settings;
  const { length } = (await tokenizer.tokenize(settings.prefix)).ids;
  const least = given.min_length ?? configured.min_length;
  return {
    ...settings,
    ...(settings.max_length !== undefined && { max_length: settings.max_length + length }),
    ...(least !== undefined && { min_length: least + length }),
  };
}
