// XGrammar, which says for each step of a text which tokens keep it within a schema.

import { createRequire } from 'node:module';
import type * as XGrammar from '@mlc-ai/web-xgrammar';
import { inByteAlphabet, tokenBytesOf } from '../../text/token-bytes.js';
import type { Tokenizer } from '../../text/tokenizer.js';
import { Unenforceable, UNQUOTED } from './enforceable.js';
import { within } from './time-limit.js';
import { WholeCharacters } from './whole-characters.js';

/** Other requests wait meanwhile. */
const [COMPILE_MS, STEP_MS] = [5000, 2000];
const KEPT_GRAMMARS = 16;
/** In a row. A model that may write them for ever sometimes does. */
const MOST_SPACES = 12;
/** A vocabulary has ended where this many ids in a row have no token. */
const LONGEST_GAP = 1000;

/** The package wraps these calls in promises, and a step cannot wait, nor can a promise be stopped. */
type Library = typeof XGrammar & { binding(): Binding };
interface Binding {
  _JSONSchemaToEBNF(schema: string, ...form: unknown[]): string;
  JSONFormat: { kJSON: unknown };
  Grammar: { FromEBNF(rules: string, root: string): { delete(): void } };
}
interface CompilerHandle {
  CompileGrammar(grammar: unknown): unknown;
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
    private readonly library: Library,
    private readonly compiler: XGrammar.GrammarCompiler,
    private readonly size: number,
    private readonly tokenizer: Tokenizer,
    private readonly characters: WholeCharacters,
  ) {}

  static of(tokenizer: Tokenizer, endIds: readonly number[]): Promise<Grammars> {
    if (!opened.has(tokenizer)) opened.set(tokenizer, Grammars.open(tokenizer, endIds));
    return opened.get(tokenizer) as Promise<Grammars>;
  }

  private static async open(tokenizer: Tokenizer, endIds: readonly number[]): Promise<Grammars> {
    // The build puts it there. Each load of it has its own memory.
    const require = createRequire(import.meta.url);
    const library = require('./xgrammar.cjs') as Library;
    delete require.cache[require.resolve('./xgrammar.cjs')];

    const bytesOf = tokenBytesOf(tokenizer);
    const tokens: Buffer[] = [];
    for (let id = 0, last = Math.max(...endIds); id < last + LONGEST_GAP; id++) {
      if (tokenizer.tokenOf(id)) last = Math.max(last, id);
      // It never allows an empty token.
      tokens.push(tokenizer.spelledTokenOf(id) ? bytesOf(id) : Buffer.alloc(0));
    }
    const { TokenizerInfo, GrammarCompiler } = library;
    const info = await TokenizerInfo.createTokenizerInfo(
      tokens.map(inByteAlphabet),
      'byte_level',
      false,
      tokens.length,
      [...endIds],
    );
    const compiler = await GrammarCompiler.createGrammarCompiler(info, false);
    return new Grammars(library, compiler, tokens.length, tokenizer, new WholeCharacters(tokens));
  }

  /** @param schema As JSON, from `enforceable`. */
  async follow(schema: string): Promise<Follower> {
    const grammar = this.compiled.get(schema) ?? this.compile(schema);
    this.keep(schema, grammar);
    const matcher = await this.library.GrammarMatcher.createGrammarMatcher(grammar);
    const { handle } = matcher as unknown as { handle: MatcherHandle };
    const bannedAfter = this.characters.follow();
    const follower: Follower = {
      next: (token) =>
        this.guarded(STEP_MS, () => {
          if (token !== undefined && !matcher.acceptToken(token))
            throw new Error('a token broke it');
          const words = handle.GetNextTokenBitmask(this.size);
          const mask = new Int32Array(words.size()).map((_, at) => words.get(at));
          words.delete();
          for (const id of bannedAfter(token)) mask[id >> 5] = (mask[id >> 5] ?? 0) & ~(1 << id);
          return mask;
        }),
    };
    unused.register(follower, matcher);
    return follower;
  }

  private compile(schema: string): XGrammar.CompiledGrammar {
    const binding = this.library.binding();
    return this.guarded(COMPILE_MS, () => {
      const form = [true, undefined, undefined, true, MOST_SPACES, binding.JSONFormat.kJSON];
      const rules = corrected(binding._JSONSchemaToEBNF(schema, ...form));
      const grammar = binding.Grammar.FromEBNF(rules, 'root');
      const compiled = (this.compiler.handle as CompilerHandle).CompileGrammar(grammar);
      grammar.delete();
      return new this.library.CompiledGrammar(compiled);
    });
  }

  private keep(schema: string, grammar: XGrammar.CompiledGrammar): void {
    const { compiled } = this;
    compiled.delete(schema);
    compiled.set(schema, grammar);
    // One that is in use is held by its matcher too.
    for (const [key, oldest] of [...compiled].slice(0, -KEPT_GRAMMARS)) {
      compiled.delete(key);
      setImmediate(() => oldest.dispose());
    }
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

/** Takes the quotes off numbers in a range, and limits spaces in the rules that it leaves unlimited. */
function corrected(rules: string): string {
  const [quote, mark] = [String.raw`"\""`, `"${UNQUOTED}"`];
  return rules
    .replaceAll(`${quote} ${mark}`, '')
    .replaceAll(`${mark} ${quote}`, '')
    .replace(/^basic_(array|object) ::= .*/gm, (rule) =>
      rule.replaceAll(']*', `]{0,${MOST_SPACES}}`),
    );
}
