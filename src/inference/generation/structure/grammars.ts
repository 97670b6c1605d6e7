// XGrammar, which says for each step of a text which tokens keep it within a schema.

import { createRequire } from 'node:module';
import type * as XGrammar from '@mlc-ai/web-xgrammar';
import { inByteAlphabet, tokenBytesOf } from '../../text/token-bytes.js';
import type { Tokenizer } from '../../text/tokenizer.js';
import { Unenforceable } from './enforceable.js';
import { within } from './time-limit.js';

/** Other requests wait meanwhile. */
const [COMPILE_MS, STEP_MS] = [5000, 2000];
const KEPT_GRAMMARS = 16;
/** In a row. A model that may write them for ever sometimes does. */
const MOST_SPACES = 12;
/** A vocabulary has ended where this many ids in a row have no token. */
const LONGEST_GAP = 1000;

/** The package wraps these calls in promises, and a step cannot wait, nor can a promise be stopped. */
interface CompilerHandle {
  CompileJSONSchema(...given: unknown[]): unknown;
}
interface MatcherHandle {
  GetNextTokenBitmask(size: number): { size(): number; get(at: number): number; delete(): void };
}

/** Follows one text. */
export interface Follower {
  /** Takes the text's latest token, if it has one, and gives a bit for each id that may come next. */
  next(token: number | undefined): Int32Array;
}

const unused = new FinalizationRegistry<XGrammar.GrammarMatcher>((matcher) => matcher.dispose());
const opened = new WeakMap<Tokenizer, Promise<Grammars>>();

export class Grammars {
  /** By schema, the oldest first. */
  private readonly compiled = new Map<string, XGrammar.CompiledGrammar>();

  private constructor(
    private readonly library: typeof XGrammar,
    private readonly compiler: XGrammar.GrammarCompiler,
    private readonly size: number,
    private readonly tokenizer: Tokenizer,
  ) {}

  static of(tokenizer: Tokenizer, endIds: readonly number[]): Promise<Grammars> {
    if (!opened.has(tokenizer)) opened.set(tokenizer, Grammars.open(tokenizer, endIds));
    return opened.get(tokenizer) as Promise<Grammars>;
  }

  private static async open(tokenizer: Tokenizer, endIds: readonly number[]): Promise<Grammars> {
    // The build puts it there. Each load of it has its own memory.
    const require = createRequire(import.meta.url);
    const library = require('./xgrammar.cjs') as typeof XGrammar;
    delete require.cache[require.resolve('./xgrammar.cjs')];

    const bytesOf = tokenBytesOf(tokenizer);
    const tokens: string[] = [];
    for (let id = 0, last = Math.max(...endIds); id < last + LONGEST_GAP; id++) {
      if (tokenizer.tokenOf(id)) last = Math.max(last, id);
      // It never allows an empty token.
      tokens.push(tokenizer.spelledTokenOf(id) ? inByteAlphabet(bytesOf(id)) : '');
    }
    const { TokenizerInfo, GrammarCompiler } = library;
    const info = await TokenizerInfo.createTokenizerInfo(
      tokens,
      'byte_level',
      false,
      tokens.length,
      [...endIds],
    );
    const compiler = await GrammarCompiler.createGrammarCompiler(info, false);
    return new Grammars(library, compiler, tokens.length, tokenizer);
  }

  /** @param schema As JSON, from `enforceable`. */
  async follow(schema: string): Promise<Follower> {
    const matcher = await this.library.GrammarMatcher.createGrammarMatcher(this.grammarOf(schema));
    const { handle } = matcher as unknown as { handle: MatcherHandle };
    const follower: Follower = {
      next: (token) =>
        this.guarded(STEP_MS, () => {
          if (token !== undefined && !matcher.acceptToken(token))
            throw new Error('a token broke it');
          const words = handle.GetNextTokenBitmask(this.size);
          const mask = new Int32Array(words.size()).map((_, at) => words.get(at));
          words.delete();
          return mask;
        }),
    };
    unused.register(follower, matcher);
    return follower;
  }

  private grammarOf(schema: string): XGrammar.CompiledGrammar {
    const { compiled, library } = this;
    const handle = this.compiler.handle as CompilerHandle;
    const grammar =
      compiled.get(schema) ??
      new library.CompiledGrammar(
        this.guarded(COMPILE_MS, () =>
          handle.CompileJSONSchema(schema, true, undefined, undefined, true, MOST_SPACES),
        ),
      );
    compiled.delete(schema);
    compiled.set(schema, grammar);
    // One that is in use is held by its matcher too.
    for (const [key, oldest] of [...compiled].slice(0, -KEPT_GRAMMARS)) {
      compiled.delete(key);
      setImmediate(() => oldest.dispose());
    }
    return grammar;
  }

  /** The library cannot clean up after a failure, so later requests get a new copy of it. */
  private guarded<Result>(milliseconds: number, work: () => Result): Result {
    try {
      return within(milliseconds, work);
    } catch (error) {
      opened.delete(this.tokenizer);
      throw error instanceof Unenforceable
        ? error
        : new Unenforceable('no grammar can be made of it', { cause: error });
    }
  }
}
