import apples from './apples.opus';
import ferry from './ferry.opus';
import greeting from './greeting.opus';

/** In base64. */
export const CLIPS = { apples, ferry, greeting };
