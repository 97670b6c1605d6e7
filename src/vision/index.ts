export { imageInputOf, type ImageInput } from './image-input.js';
export { readImage } from './read-image.js';
