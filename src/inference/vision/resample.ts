// Scaling that gives Pillow's bytes: across and then down, in fixed point, rounded to 8 bits after
// each pass. Only the rows and columns that the crop keeps are worked out.

import { isSameSize, type Plan } from './geometry.js';
import { across, down, type Raster } from './passes.js';
import { tapsOf, type Resampling } from './taps.js';

export type { Raster };

/** Pillow shrinks a picture downwards first if it is this many times as high as it is wide. */
const STRIP_RATIO = 100;

/** Gives the plan's `kept`. */
export function resample(raster: Raster, plan: Plan, resampling: Resampling): Raster {
  const { window, scaled, kept } = plan;
  if ([window, scaled, kept].every((size) => isSameSize(size, raster))) return raster;
  const columns = tapsOf(
    { from: window.width, to: scaled.width, start: kept.left, count: kept.width },
    resampling,
  );
  const rows = tapsOf(
    { from: window.height, to: scaled.height, start: kept.top, count: kept.height },
    resampling,
  );
  if (goesDownFirst(plan, resampling))
    return across(down(raster, rows, window.top), columns, window.left);

  const top = rows.firsts[0] as number;
  const bottom = (rows.firsts.at(-1) as number) + (rows.lengths.at(-1) as number);
  const stride = raster.width * raster.channels;
  const band = {
    ...raster,
    values: raster.values.subarray((window.top + top) * stride, (window.top + bottom) * stride),
    height: bottom - top,
  };
  return down(across(band, columns, window.left), rows, -top);
}

function goesDownFirst({ window, scaled }: Plan, { library }: Resampling): boolean {
  return (
    library === 'pillow' &&
    window.height > STRIP_RATIO * window.width &&
    scaled.height < window.height
  );
}

/** About how many pixels the picture has between the two passes. */
export function pixelsBetween(plan: Plan, resampling: Resampling): number {
  const { window, scaled, kept } = plan;
  if (goesDownFirst(plan, resampling)) return window.width * kept.height;
  return (kept.width * window.height * kept.height) / scaled.height;
}
