// How `export` proves a task: what it sends, what it asks Python, and how Python's answer is reshaped.

export type Parameters = Record<string, unknown>;

/** Without the optional parts, an input and its parameters go to the pipeline, whose answer is ours. */
export interface Proof {
  samples(model: ProvedModel): ProofSample[] | Promise<ProofSample[]>;
  /** The name of the Transformers pipeline, where that is not the task's. */
  pipeline?: string;
  /** How the handler reads a text request. */
  format?: { fields?: readonly string[]; keepsLineEnds?: boolean; chats?: boolean };
  /** The keys under `handler:` that count as parameters, where a request gives none. */
  settings?: readonly string[];
  /** What a request must ask for to have one right answer. */
  pinned?: Parameters;
  /** What it must ask for besides, to be answered with the best token at each step. */
  greedy?: Parameters;
  question?(input: unknown, parameters: Parameters): Question;
  answer?(result: never, parameters: Parameters): unknown;
  /** The answer to a list of inputs. */
  list?(answers: unknown[]): unknown;
  /** `handler:` settings for a second round, where the first one showed too little. */
  closer?(results: never[], model: ProvedModel): Closer | undefined;
}

export interface Question {
  input?: unknown;
  /** The keyword arguments of the pipeline's call. */
  options: Parameters;
  /** For an answer that is made from what the pipeline gives for each token or pixel. */
  readout?: 'embedding' | 'image-embedding' | 'likeliest-classes';
}

export interface Closer {
  handler: Parameters;
  /** Completes "Compared again with these settings, since". */
  since: string;
}

export type ProofSample = { name: string } & (
  | { text: string }
  | { inputs: unknown; parameters?: Parameters }
  | { picture: Picture }
  | { speech: Speech; parameters: Parameters }
);

export interface Speech {
  clips: ('ferry' | 'apples' | 'greeting')[];
  /** It is cut off there. */
  seconds: number;
  /** Whether the clips come again until then. */
  repeats?: boolean;
}

export interface Picture {
  width: number;
  height: number;
  format: 'png' | 'jpeg';
  colours?: 'grey' | 'transparent';
}

/** What it takes to fit samples to a model. A model that reads no text has only `handler` and `json`. */
export interface ProvedModel {
  handler: Parameters;
  /** One of its files. Empty if it has none of that name. */
  json(name: string): Record<string, unknown>;
  maxLength: number;
  mask: string;
  chats: boolean;
  /** Words from all over its vocabulary, which even a tiny model knows. */
  ownWords: string;
  /** As much of the text's start as takes no more than this many tokens, with the special ones. */
  cut(text: string, tokens: number): Promise<string>;
}
