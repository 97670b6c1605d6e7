// v1/chat/completions

import { expects } from '../../../formats/values/expects.js';
import type { Context } from '../../../sdk/handler/context.js';
import { lacks, objectBodyOf, readFields, refuse, unsupported } from '../../openai/fields.js';
import { tokenBytesOf } from '../../text/token-bytes.js';
import { readMessages, type Message } from '../chat/messages.js';
import type { Engine, Work } from '../engine.js';
import type { Piece, Scored } from './choice.js';
import { workFor, type Form } from './generation.js';
import { anObject, FIELD_RULES, IDLE_FIELDS, settingsFor } from './settings.js';

/** A request holds cache for all of its limit, so "until the context is full" would keep others waiting. */
const USUAL_LIMIT = 2048;

const RULES = {
  messages: expects.rule<unknown[]>('a list of messages', Array.isArray),
  ...FIELD_RULES,
  max_completion_tokens: FIELD_RULES.max_tokens,
  logprobs: expects.boolean,
  top_logprobs: expects.whole(0, 20),
  continue_final_message: expects.boolean,
  chat_template_kwargs: anObject,
};

export async function chat(
  input: unknown,
  engine: Engine,
  context: Context,
  idx: number,
): Promise<Work> {
  const cost = context.costOf(idx);
  const given = readFields(objectBodyOf(input), RULES, IDLE_FIELDS);
  const { logprobs, top_logprobs: alternatives = 0 } = given;
  if (alternatives > 0 && !logprobs) refuse('top_logprobs', 'top_logprobs needs "logprobs": true');
  const fields = { ...given, max_tokens: given.max_completion_tokens ?? given.max_tokens };

  const { template, tokenizer } = engine;
  const messages = readMessages(given.messages ?? lacks('messages'), cost);
  const text = await template.render(
    withKnownRoles(messages, await template.knowsRole('developer')),
    {
      continues: given.continue_final_message,
      variables: given.chat_template_kwargs,
    },
  );
  const order = {
    fields,
    settings: settingsFor(fields, engine.settings),
    prompts: [await tokenizer.chargedTo(cost).withoutSpecialTokens().encode(text)],
    promptField: 'messages',
    usualLimit: USUAL_LIMIT,
    alternatives: logprobs ? alternatives : undefined,
  };
  return workFor(
    order,
    formFor(logprobs ? tokenBytesOf(tokenizer) : undefined),
    engine,
    context,
    idx,
  );
}

/** A template leaves out a message whose role it does not know, or writes a turn that the model never saw. */
function withKnownRoles(messages: Message[], knowsDeveloper: boolean): Message[] {
  return messages.map((message, index) => {
    const [{ role }, field] = [message, `messages[${index}].role`];
    if (role === 'developer') return knowsDeveloper ? message : { ...message, role: 'system' };
    if (['system', 'user', 'assistant'].includes(role)) return message;
    if (role === 'tool' || role === 'function')
      return unsupported(field, `there are no ${role} calls`);
    return refuse(field, `${field} must be system, developer, user or assistant`);
  });
}

function formFor(bytesOf: ((id: number) => Buffer) | undefined): Form {
  const logprobsOf = ({ tokens }: Piece): object | null => {
    if (!bytesOf) return null;
    const entryOf = ({ id, logprob }: Scored): object => {
      const bytes = bytesOf(id);
      return { token: bytes.toString(), logprob, bytes: [...bytes] };
    };
    const content = tokens.map((one) => ({
      ...entryOf(one),
      top_logprobs: one.likeliest.map(entryOf),
    }));
    return { content, refusal: null };
  };
  return {
    idPrefix: 'chatcmpl',
    object: 'chat.completion',
    chunkObject: 'chat.completion.chunk',
    whole: (piece, index) => ({
      index,
      message: { role: 'assistant', content: piece.text, refusal: null },
      logprobs: logprobsOf(piece),
      finish_reason: piece.finish,
    }),
    opening: (index) => ({
      index,
      delta: { role: 'assistant', content: '' },
      logprobs: null,
      finish_reason: null,
    }),
    part: (piece, index) => ({
      index,
      delta: piece.finish ? {} : { content: piece.text },
      logprobs: piece.finish ? null : logprobsOf(piece),
      finish_reason: piece.finish,
    }),
  };
}
