import { excerptOf } from '../endpoint.js';
import { reportText, type Line, type Report } from '../report.js';
import { measure, type RunOptions } from '../run.js';
import { readDataset, type Dataset, type Question } from './dataset.js';
import { prepareOutputFiles } from './output-files.js';
import { parametersFor, predictionOf, type Decoding, type Prediction } from './prediction.js';
import { scoresOf, type Scores } from './score.js';

export interface SquadOptions extends RunOptions, Omit<Decoding, 'isVersion2'> {
  /** Either this, or `question` and `context`. */
  predictFile?: string;
  question?: string;
  context?: string;
  outputDir?: string;
  version2WithNegative?: boolean;
  json?: boolean;
}

const IDS_SHOWN = 5;

/** Asks every question, writes the predictions, and prints a report. Returns whether all were answered. */
export function evaluate(url: URL, options: SquadOptions): Promise<boolean> {
  const { predictFile, outputDir } = options;
  const dataset = datasetFor(options);
  const { questions, isVersion2 } = dataset;
  const writeFiles =
    outputDir === undefined ? undefined : prepareOutputFiles(outputDir, isVersion2, predictFile);
  const decoding = { ...options, isVersion2 };
  const parameters = parametersFor(decoding);
  const questionAt = (index: number): Question => questions[index % questions.length] as Question;
  const predictions = new Map<string, Prediction>();

  const conclude = (report: Report): void => {
    const answered = questions.flatMap(({ id }): [string, Prediction][] => {
      const prediction = predictions.get(id);
      return prediction ? [[id, prediction]] : [];
    });
    // A server that is down has no score, and must not cost the files of an earlier run.
    const scores = answered.length > 0 ? scoresOf(dataset, predictions) : null;
    const unanswered = questions.map(({ id }) => id).filter((id) => !predictions.has(id));
    const single = predictFile === undefined ? answered[0]?.[1] : undefined;
    console.log(
      options.json
        ? JSON.stringify(
            { answer: single?.text, nbest: single?.nbest, scores, unanswered, ...report },
            null,
            2,
          )
        : reportText(report, single ? answerLines(single) : scoreLines(scores)),
    );
    if (answered.length === 0) return console.error('error: No question was answered');
    if (unanswered.length > 0) {
      const ids =
        unanswered.slice(0, IDS_SHOWN).join(', ') + (unanswered.length > IDS_SHOWN ? ', ...' : '');
      console.error(
        `error: ${unanswered.length} of ${questions.length} questions have no prediction, and count as wrong: ${ids}`,
      );
    }
    writeFiles?.(answered);
  };

  return measure(
    url,
    {
      requests: questions.length,
      payloadAt(index) {
        const { question, context } = questionAt(index);
        const body = Buffer.from(JSON.stringify({ question, context, parameters }));
        return { body, contentType: 'application/json' };
      },
      accept(index, body) {
        try {
          predictions.set(questionAt(index).id, predictionOf(body, decoding));
          return undefined;
        } catch (error) {
          const message = `not a reply of question_answering (${(error as Error).message}): ${body.toString()}`;
          return { kind: 'bad reply', message: excerptOf(message) };
        }
      },
      conclude,
    },
    options,
  );
}

function datasetFor(options: SquadOptions): Dataset {
  const { predictFile, question = '', context = '', version2WithNegative = false } = options;
  if (predictFile === undefined) {
    const questions = [{ id: '0', question, context, truths: undefined }];
    return { questions, isVersion2: version2WithNegative };
  }
  const dataset = readDataset(predictFile, version2WithNegative);
  const { length } = dataset.questions.filter(({ truths }) => !truths);
  if (length > 0) {
    console.error(
      `warning: ${predictFile} gives no answers for ${length} of its ${dataset.questions.length} questions, so those are not scored.` +
        (dataset.isVersion2 ? '' : ' If they are unanswerable, add --version-2-with-negative.'),
    );
  }
  return dataset;
}

function answerLines({ text, nbest }: Prediction): Line[] {
  const probability = nbest.find((span) => span.text === text)?.probability ?? NaN;
  return [
    ['Answer', text || '(none)'],
    ['Probability', probability.toFixed(4)],
  ];
}

function scoreLines(scores: Scores | null): Line[] {
  if (!scores) return [];
  const fixed = (name: string): string => scores[name]?.toFixed(2) ?? '';
  const part = (label: string, prefix: string): Line[] =>
    `${prefix}_total` in scores
      ? [
          [
            label,
            `exact match ${fixed(`${prefix}_exact`)}, F1 ${fixed(`${prefix}_f1`)}, of ${scores[`${prefix}_total`]}`,
          ],
        ]
      : [];
  const lines: Line[] = [
    ['Exact match', fixed('exact')],
    ['F1', fixed('f1')],
    ...part('Answerable', 'HasAns'),
    ...part('Unanswerable', 'NoAns'),
  ];
  if ('best_f1' in scores)
    lines.push(['Best F1', `${fixed('best_f1')}, at a threshold of ${scores.best_f1_thresh}`]);
  return lines;
}
