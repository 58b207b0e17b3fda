// Reads a planned split from a position: the reader's own, or one that counts the rows of a reader that gives none.

import { DataxError } from '../../errors.js';
import type { Json } from '../../json.js';
import type { Batch } from '../../record/batch.js';
import { hashRows } from '../../record/row-hashes.js';
import type { Reader, Split } from '../../sdk/plugin/contract.js';
import type { TaskContext } from '../../sdk/plugin/task-context.js';
import { runsOf } from './pace.js';

/** The rows and the dirty records so far, and two sums of the rows' hashes. It is part of the stored format. */
type Count = { rows: number; dirty: number; sums: [number, number] };

function countIn(position: Json | undefined): Count | undefined {
  return (position as { dataxCount?: Count } | null | undefined)?.dataxCount;
}

/** A position as far as it is the reader's own. */
export function ownPosition(position: Json | undefined): Json | undefined {
  return countIn(position) ? undefined : position;
}

/** With `counts`, the batches of a reader without positions get counted ones. A split that has one goes on counting. */
export function readSplit(
  reader: Reader,
  split: Split,
  task: TaskContext,
  counts: boolean,
): AsyncIterable<Batch> | Iterable<Batch> {
  const from = task.checkpoint?.from;
  const goal = countIn(from);
  if (goal ?? (counts && from === undefined)) return readCounting(reader, split, task, goal);
  return from === undefined ? reader.read(split, task) : readFrom(reader, split, task);
}

/** A reader that never looks at its position would repeat the rows before it. */
async function* readFrom(reader: Reader, split: Split, task: TaskContext): AsyncIterable<Batch> {
  const { from, maxRows = Infinity } = task.checkpoint ?? {};
  let hasLooked = false;
  const checkpoint = {
    maxRows,
    get from() {
      hasLooked = true;
      return from;
    },
  };
  for await (const batch of reader.read(split, { ...task, checkpoint })) {
    if (!hasLooked)
      throw new DataxError('PLUGIN', 'it gives positions, but did not start after task.checkpoint.from');
    yield batch;
  }
}

/** It reads from the start, and passes over the rows of `goal` once they have proved to be the same. */
async function* readCounting(
  reader: Reader,
  split: Split,
  task: TaskContext,
  goal?: Count,
): AsyncIterable<Batch> {
  const { maxRows = Infinity } = task.checkpoint ?? {};
  const count: Count = { rows: 0, dirty: 0, sums: [0, 0] };
  const dirty: TaskContext['dirty'] = (...rejected) => {
    if (++count.dirty > (goal?.dirty ?? 0)) task.dirty(...rejected);
  };
  let hasOwnPositions = false;
  for await (const read of reader.read(split, { ...task, dirty, checkpoint: { maxRows } })) {
    const skipped = Math.min(read.rowCount, Math.max(0, (goal?.rows ?? 0) - count.rows));
    if (goal && skipped > 0) {
      add(count, read.slice(0, skipped));
      if (count.rows === goal.rows && count.sums.join() !== goal.sums.join()) throw notTheSame(goal);
    }
    const batch = read.slice(skipped, read.rowCount);
    hasOwnPositions ||= batch.position !== undefined && count.rows >= (goal?.rows ?? 0);
    if (hasOwnPositions) {
      yield batch;
      continue;
    }
    for (const run of runsOf(batch, maxRows)) {
      add(count, run);
      yield run.withPosition(
        { dataxCount: { ...count, dirty: Math.max(count.dirty, goal?.dirty ?? 0) } },
        true,
      );
    }
    read.memory.release();
  }
  if (goal && count.rows < goal.rows) throw notTheSame(goal);
}

function add(count: Count, batch: Batch): void {
  const hashes = hashRows(batch, [...batch.schema.keys()]);
  let [first, second] = count.sums;
  for (let at = 0; at < hashes.length; at += 2) {
    first = (first + hashes[at]) | 0;
    second = (second + hashes[at + 1]) | 0;
  }
  count.rows += batch.rowCount;
  count.sums = [first, second];
}

function notTheSame({ rows }: Count): DataxError {
  const problem = `the source has no positions to go on from, and its first ${rows} row(s) are no longer those that were committed`;
  const advice =
    'Remove them from the target and run with --restart. With "resume": true, such a split commits only as a whole';
  return new DataxError('STATE', `${problem}. ${advice}`);
}
