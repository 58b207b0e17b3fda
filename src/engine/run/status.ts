import { FILE, type Mark } from '../../progress/mark.js';
import { ReaderState } from '../../progress/reader-state.js';
import type { JobCheckpoints } from '../../progress/set-up.js';
import { readRun } from '../../progress/stored-run.js';
import { messageOf } from '../../errors.js';
import { printable } from '../../log/printable.js';
import { formatCount } from '../../report/units.js';
import type { Feed } from '../../sdk/plugin/feed.js';
import type { Steps } from '../steps/steps.js';

const MOST_SHOWN = 50;

/** Lines that say where a job stands. Nothing is changed. */
export function statusOf(steps: Steps, checkpoints: JobCheckpoints): Promise<string[]> {
  return checkpoints.feed ? feedStatus(steps, checkpoints, checkpoints.feed) : runStatus(steps, checkpoints);
}

/** What the reader remembers. It needs neither source nor target. */
export function markStatus({ reader }: Steps, { identity }: JobCheckpoints): string[] {
  if (!reader.remember) return [];
  const { value } = new ReaderState(identity);
  if (value === undefined) return ['No mark is stored, so the next run reads from the start.'];
  return section('Marks', reader.describeState?.(value) ?? [JSON.stringify(value)]);
}

async function feedStatus(steps: Steps, checkpoints: JobCheckpoints, feed: Feed): Promise<string[]> {
  const { waiting, inProgress, bad, done } = await steps.run('status', 'reader', () => feed.status());
  const history = async (): Promise<number> => {
    const entries = await steps.run('status', 'writer', () => checkpoints.ledger().list(FILE));
    return entries.reduce((sum, { value }) => sum + ((value as Mark).delivered?.length ?? 0), 0);
  };
  const working = inProgress.map(
    ({ name, owner, channel, rows = 0, fraction = rows === 0 ? 0 : undefined, silentMs = 0, isStale }) => {
      if (owner === undefined) return `${name}  no owner; the next run goes on with it`;
      if (channel !== undefined) return `${name}  held by the file channel ${channel}`;
      const heartbeat = `last heartbeat ${Math.max(0, Math.round(silentMs / 1000))} s ago`;
      const percent = fraction === undefined ? '' : `${Math.floor(fraction * 100)}%, `;
      return `${name}  ${percent}${formatCount(rows)} row(s) committed, ${owner}, ${heartbeat}${isStale ? '; the next run takes it over' : ''}`;
    },
  );
  return [
    ...section('Waiting', waiting),
    ...section('In progress', working),
    `Done: ${done === undefined ? await history().then(formatCount, (error) => `not known (${messageOf(error)})`) : formatCount(done)}`,
    ...section(
      'Bad',
      bad.map(({ name, reason }) => `${name}  ${reason}`),
    ),
  ];
}

async function runStatus(steps: Steps, checkpoints: JobCheckpoints): Promise<string[]> {
  const { record, marks } = await steps.run('status', 'writer', () => readRun(checkpoints));
  if (!record)
    return ['No run of this job is recorded. Only runs with --resume are, each under its own variables.'];
  const { startedAt, phase, owner, written = 0 } = record.value;
  if (phase === 'finished')
    return [`The run of ${startedAt} has finished, with ${formatCount(written)} record(s) written.`];
  const splits = marks.map(({ value }, id) => {
    const state = value.done ? 'done' : value.by ? 'started' : 'waiting';
    const counts = `${formatCount(value.written)} written, ${formatCount(value.dirty)} dirty`;
    return `${id}  ${state.padEnd(7)}  ${counts}  ${value.label.replace(/\s+/g, ' ')}`;
  });
  const done = marks.filter(({ value }) => value.done).length;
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
