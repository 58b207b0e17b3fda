const perGigabyte = (time) => (result) => (result[time] / result.bytes) * 1e9;

const METRICS = {
  wall: { unit: 's', of: ({ wall }) => wall },
  cpu: { unit: 's', of: ({ cpu }) => cpu },
  memory: { unit: 'MB', of: ({ memory }) => memory },
  'wall per byte': { unit: 's/GB', of: perGigabyte('wall') },
  'cpu per byte': { unit: 's/GB', of: perGigabyte('cpu') },
};

/** A line's figures. Runs of the same round are compared, and a side with fewer runs is used again. */
export function summarize(line, oursRuns, baselineRuns) {
  const { metric = 'wall', maxRatio = Infinity, maxValue = Infinity, maxExcess = Infinity } = line;
  const { unit, of } = METRICS[metric];
  const sides = [oursRuns.map(of), baselineRuns.map(of)];
  const ratios = Array.from({ length: Math.max(oursRuns.length, baselineRuns.length) }, (_, run) => {
    const [ours, baseline] = sides.map((values) => values[run % values.length]);
    return ours / baseline;
  });
  const [ours, baseline, ratio] = [...sides, ratios].map(median);
  const peak = Math.max(...oursRuns.map(({ memory }) => memory));
  const misses = [
    (ratio > maxRatio || ours - baseline > maxExcess || Math.max(ours, baseline) > maxValue) && metric,
    peak > line.maxPeak && 'peak',
  ].filter(Boolean);
  const range = [Math.min(...ratios), Math.max(...ratios)];
  return { ...line, metric, unit, ours, baseline, ratio, range, peak, misses };
}

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}
