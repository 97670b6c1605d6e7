export { imageInputOf, type ImageInput } from './image-input.js';
export { readImage, type Image } from './read-image.js';
