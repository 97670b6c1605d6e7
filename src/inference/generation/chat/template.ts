// A checkpoint's chat template, applied as Transformers' `apply_chat_template` does.

import { readFileSync } from 'node:fs';
import type { Template } from '@huggingface/jinja';
import { CHAT_TEMPLATE } from '../../../formats/model-dir/companions.js';
import { isRecord } from '../../../formats/values/record.js';
import { decodeText } from '../../../formats/values/text.js';
import { FieldError, messageOf } from '../../../sdk/handler/errors.js';
import type { Files } from '../../text/model-files.js';
import { contentOf, readTokenizerSettings } from '../../text/tokenizer-settings.js';
import type { Message } from './messages.js';

/** Put after the last message, to find where it ends. Its space shows whether the template trims. */
const END_MARK = 'CONTINUE_FINAL_MESSAGE_TAG ';

export interface Rendering {
  /** Whether the model goes on with the last message, instead of answering it. */
  continues?: boolean;
  /** Further variables, such as Qwen's `enable_thinking`. */
  variables?: Record<string, unknown>;
}

/** Nothing is read before the first chat, so a model that only continues texts pays nothing. */
export class ChatTemplate {
  private loading: Promise<{ source: string; template: Template; tokens: object }> | undefined;

  constructor(private readonly files: Files) {}

  async knowsRole(role: string): Promise<boolean> {
    return new RegExp(`['"]${role}['"]`).test((await (this.loading ??= this.load())).source);
  }

  /** @throws PredictionException with 400 if there is no template, or it refuses these messages */
  async render(given: readonly Message[], { continues, variables }: Rendering): Promise<string> {
    const { template, tokens } = await (this.loading ??= this.load());
    const last = given.at(-1) as Message;
    const messages = continues
      ? given.with(-1, { ...last, content: last.content + END_MARK })
      : given;
    let text: string;
    try {
      const usual = { messages, tools: null, documents: null, add_generation_prompt: !continues };
      text = template.render({ ...tokens, ...variables, ...usual });
    } catch (error) {
      return refuse(`The model's chat template refuses the messages: ${messageOf(error)}`);
    }
    if (!continues) return text;
    const end = text.lastIndexOf(END_MARK.trim());
    if (end < 0 || !text.includes(last.content.trim()))
      refuse("The model's chat template changes the last message, so it cannot be continued");
    return text.startsWith(END_MARK, end) ? text.slice(0, end) : text.slice(0, end).trimEnd();
  }

  private async load(): Promise<{ source: string; template: Template; tokens: object }> {
    const source =
      chatTemplateOf(this.files) ??
      refuse(
        `The model has no chat template, in ${CHAT_TEMPLATE} or tokenizer_config.json, so it takes a text and not messages`,
      );
    const { Template } = await import('@huggingface/jinja');
    const { values } = readTokenizerSettings(this.files);
    const named = Object.entries({ ...values, ...[values.extra_special_tokens].find(isRecord) })
      .filter(([name, token]) => name.endsWith('_token') && contentOf(token))
      .map(([name, token]): [string, unknown] => [name, contentOf(token)]);
    try {
      // Jinja reads every kind of line end as a line feed.
      const template = new Template(source.replace(/\r\n?/g, '\n'));
      return { source, template, tokens: Object.fromEntries(named) };
    } catch (cause) {
      throw new Error(`The model's chat template cannot be read: ${messageOf(cause)}`, { cause });
    }
  }
}

/** The file outranks the config, which may hold several templates by name. */
export function chatTemplateOf(files: Files): string | undefined {
  const path = files.pathOf(CHAT_TEMPLATE);
  if (path) return decodeText(readFileSync(path)) ?? refuse(`${CHAT_TEMPLATE} is not UTF-8 text`);
  const { chat_template: stated } = files.json('tokenizer_config.json');
  const chosen = Array.isArray(stated)
    ? stated.filter(isRecord).find(({ name }) => name === 'default')?.template
    : isRecord(stated)
      ? stated.default
      : stated;
  return typeof chosen === 'string' ? chosen : undefined;
}

function refuse(message: string): never {
  throw new FieldError(message, 'messages', 'invalid_value');
}
