import { printable } from '../../log/printable.js';
import { rowsInTarget, sourceCheckpoints } from '../../progress/checkpoint.js';
import { formatCount } from '../../report/units.js';
import type { Checkpoint } from '../../sdk/plugin/checkpoints.js';
import { findRun } from '../run/rerun.js';
import type { Steps } from '../steps/steps.js';
import { stateOf } from './sample.js';

const MOST_SHOWN = 50;

/** Lines that say where a job stands. Nothing is changed. */
export async function statusOf(steps: Steps): Promise<string[]> {
  const { source } = steps.progress;
  if (!source) return runStatus(steps);
  const history = (): Promise<Checkpoint[]> =>
    steps.run('status', 'writer', () => sourceCheckpoints(steps.progress.ledger()));
  const parts = (await steps.run('status', 'reader', () => source.status?.(history))) ?? [];
  return parts.flatMap((part) =>
    typeof part === 'string' ? printable(part) : section(part.title, part.items),
  );
}

/** What the reader remembers. It needs neither source nor target. */
export async function markStatus(steps: Steps): Promise<string[]> {
  const { reader } = steps.plugins;
  if (!reader.remember) return [];
  const state = await stateOf(steps);
  if (state === undefined) return ['No mark is stored, so the next run reads from the start.'];
  return section('Marks', reader.describeState?.(state) ?? [JSON.stringify(state)]);
}

async function runStatus(steps: Steps): Promise<string[]> {
  const { record, checkpoints } = await steps.run('status', 'writer', () => findRun(steps));
  if (!record)
    return ['No run of this job is recorded. Only runs with checkpoints are, each under its own variables.'];
  const { startedAt, phase, owner, written = 0 } = record.value;
  if (phase === 'finished')
    return [`The run of ${startedAt} has finished, with ${formatCount(written)} record(s) written.`];
  const splits = checkpoints.map(({ value }, id) => {
    const state = value.done ? 'done' : value.by ? 'started' : 'waiting';
    const counts = `${formatCount(rowsInTarget(value))} written, ${formatCount(value.dirty)} dirty`;
    return `${id}  ${state.padEnd(7)}  ${counts}  ${value.label.replace(/\s+/g, ' ')}`;
  });
  const done = checkpoints.filter(({ value }) => value.done).length;
  return [
    `The run of ${startedAt} is unfinished (${phase}). It was last run by ${owner}.`,
    ...section(`Splits, of which ${done} done`, splits),
  ];
}

function section(title: string, items: string[]): string[] {
  const more = items.length > MOST_SHOWN ? [`… and ${formatCount(items.length - MOST_SHOWN)} more`] : [];
  return [
    `${title}: ${formatCount(items.length)}`,
    ...[...items.slice(0, MOST_SHOWN), ...more].map((item) => `  ${printable(item)}`),
  ];
}
