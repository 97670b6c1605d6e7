import { InvalidArgumentError, Option, type Command } from 'commander';
import type { SquadOptions } from '../tools/measure/squad/evaluate.js';
import { clientCommand, countFrom } from './client-options.js';

const EXAMPLES = `
Examples:
  torchserve-node squad http://127.0.0.1:8080/predictions/qa --predict-file dev-v1.1.json --output-dir out
  torchserve-node squad http://127.0.0.1:8080/predictions/qa --question 'Who?' --context 'It was Ada.'`;

function number(text: string): number {
  if (text.trim() !== '' && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('Expected a number.');
}

export function addSquad(program: Command): void {
  clientCommand(program, 'squad', 20)
    .description('Score a running question-answering model on a SQuAD file, or ask it one question')
    .addOption(
      new Option('--predict-file <file>', 'questions in the format of SQuAD 1.1 or 2.0').conflicts([
        'question',
        'context',
      ]),
    )
    .option('--output-dir <dir>', 'where to write the predictions')
    .option('--question <text>', 'one question, in place of a file')
    .option('--context <text>', 'the passage that answers it')
    .option('--n-best-size <n>', 'answers to ask for', countFrom(1, 1000), 20)
    .option('--max-answer-length <tokens>', 'the longest answer', countFrom(1), 30)
    .option('--version-2-with-negative', 'allow "no answer", as a SQuAD 2 file does by itself')
    .option(
      '--null-score-diff-threshold <odds>',
      'predict "no answer" where its log odds are above this',
      number,
      0,
    )
    .option('--warmup <n>', 'requests to send first, unmeasured', countFrom(0), 0)
    .addHelpText('after', EXAMPLES)
    .action(async (url: URL, options: SquadOptions, command: Command) => {
      const { predictFile, outputDir, question, context } = options;
      if (predictFile === undefined ? !question || !context : !outputDir)
        command.error('error: give --predict-file with --output-dir, or --question with --context');
      const { evaluate } = await import('../tools/measure/squad/evaluate.js');
      process.exitCode = (await evaluate(url, options)) ? 0 : 1;
    });
}
