/** The tasks, by Hugging Face's names, and the built-in handler of each. */
export const TASK_HANDLERS = new Map([
  ['text-classification', 'text_classifier'],
  ['fill-mask', 'fill_mask'],
  ['token-classification', 'token_classification'],
  ['question-answering', 'question_answering'],
  ['feature-extraction', 'feature_extraction'],
  ['text-generation', 'text_generation'],
  ['text2text-generation', 'text2text_generation'],
  ['image-classification', 'image_classifier'],
  ['object-detection', 'object_detector'],
  ['semantic-segmentation', 'image_segmenter'],
]);

/** A task may also be given by its handler's name. */
export function taskNamed(name: string): string | undefined {
  return [...TASK_HANDLERS].find((names) => names.includes(name))?.[0];
}

/** A graph that is exported already cannot be given another task. `base_handler` fits one whose task does not show. */
export function checkTaskFits(weights: string, fitting: string, handler: string): void {
  if (handler !== fitting && fitting !== 'base_handler')
    throw new Error(`${weights} are for ${fitting}, not ${handler}. Check --task.`);
}
