// From a stretch of time to columns of pixels and to ticks.

/**
 * One cell for each of `count` columns of the view, with its mean and its highest peak; null if nothing is known.
 * Across lost frames the counters still tell the mean, and only the peak is null. `averaged` is the length of the
 * widest point in it that merges several samples, if that is wide enough to show.
 */
function resample(points, view, count) {
  const width = (view.end - view.start) / count;
  const cells = new Array(count).fill(null);
  for (const point of points) {
    if (point.end <= view.start || point.start >= view.end) continue;
    const first = Math.max(0, Math.floor((point.start - view.start) / width));
    const last = Math.min(count, Math.ceil((point.end - view.start) / width));
    for (let i = first; i < last; i++) {
      const left = view.start + i * width;
      const overlap = Math.min(point.end, left + width) - Math.max(point.start, left);
      if (overlap <= 0) continue;
      const cell = (cells[i] ??= { mean: 0, peak: null, known: 0, averaged: 0 });
      cell.known += overlap;
      cell.mean += (point.mean - cell.mean) * (overlap / cell.known);
      if (point.peak !== null) cell.peak = Math.max(cell.peak ?? 0, point.peak);
      if (point.averaged && point.end - point.start > 3 * width) {
        cell.averaged = Math.max(cell.averaged, point.end - point.start);
      }
    }
  }
  return cells;
}

const hasPeak = (cell) => cell !== null && cell.peak !== null;

const TICK_STEPS = [
  ...[1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9].flatMap((decade) => [decade, 2 * decade, 5 * decade]),
  ...[10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200].map((length) => length * 1e9),
];
const DAY = 86400e9;

/** Ticks on round times of the wall clock. */
function timeTicks(start, end, pixels) {
  const least = (end - start) / Math.max(1, pixels / 125);
  const step = TICK_STEPS.find((one) => one >= least) ?? Math.ceil(least / DAY) * DAY;
  const digits = Math.max(0, 9 - Math.floor(Math.log10(step)));
  const ticks = [];
  for (let v = Math.round(start) - Number(clock.wall(start) % BigInt(step)); v <= end && ticks.length < 50; v += step) {
    if (v >= start) ticks.push({ v, label: step >= DAY ? clock.date(v) : clock.time(v, digits) });
  }
  return ticks;
}

/** Round values from `bottom` to `top`. Those below zero are of a mirrored series, and are shown without a sign. */
function valueTicks(bottom, top, pixels, format) {
  const least = (top - bottom) / (pixels / 26);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 2.5, 5, 10].map((one) => one * decade).find((one) => one >= least);
  const ticks = [];
  for (let i = Math.ceil(bottom / step); i * step <= top; i++) {
    ticks.push({ v: i * step, label: i === 0 ? "0" : format(Math.abs(i * step)) });
  }
  return ticks;
}
