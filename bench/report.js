import os from 'node:os';

const HEADINGS = [
  'Work',
  'Against',
  'Measure',
  'Ours',
  'Baseline',
  'Ratio (range)',
  'Our peak',
  'Target',
  'Result',
];

export function formatPreface(runs) {
  const cores = `${os.availableParallelism()} cores (${os.cpus()[0]?.model.trim()}, ${os.arch()})`;
  const memory = `${Math.round(os.totalmem() / 2 ** 30)} GiB`;
  return (
    `${cores} shared with the servers, ${memory}, ${os.type()} ${os.release()}, Node ${process.versions.node}.\n` +
    `Medians of ${runs} alternated runs; a ratio is the median of the runs' ratios. ` +
    'Our peak is the largest resident size in any of them.\n'
  );
}

export function formatTable(title, size, summaries) {
  const lines = [HEADINGS, HEADINGS.map(() => '---'), ...summaries.map(formatCells)];
  const table = lines.map((cells) => `| ${cells.join(' | ')} |\n`).join('');
  return `### ${title}, ${size}\n\n${table}`;
}

export function formatNotes(notes) {
  return [...new Set(notes.filter(Boolean))].map((note) => `- ${note}`).join('\n');
}

function formatCells(summary) {
  const { work, against, metric, unit, ours, baseline, ratio, range, peak, misses } = summary;
  const { maxRatio, maxValue, maxExcess, maxPeak } = summary;
  const amount = (value) => `${value.toPrecision(value < 1000 ? 3 : 4)} ${unit}`;
  const targets = [
    maxRatio && `≤ ${maxRatio.toFixed(2).replace(/0$/, '')}×`,
    maxValue && `≤ ${maxValue} ${unit}`,
    maxExcess && `≤ ${maxExcess} ${unit} more`,
    maxPeak && `≤ ${maxPeak} MB`,
  ].filter(Boolean);
  return [
    work,
    against,
    metric,
    amount(ours),
    amount(baseline),
    `${ratio.toFixed(2)}× (${range.map((end) => end.toFixed(2)).join('–')})`,
    `${Math.round(peak)} MB`,
    targets.join(', '),
    misses.length > 0 ? `**missed** (${misses.join(', ')})` : targets.length > 0 ? 'met' : '',
  ];
}
