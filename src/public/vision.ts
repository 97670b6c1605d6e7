export { classScorerOf, queryScorerOf } from '../inference/vision/heads.js';
export { imageInputOf, type ImageInput } from '../inference/vision/image-input.js';
export { readImage, type Image } from '../inference/vision/read-image.js';
export {
  CenterCrop,
  Compose,
  Grayscale,
  Normalize,
  Resize,
  ToTensor,
  type Transform,
} from '../inference/vision/transforms.js';
