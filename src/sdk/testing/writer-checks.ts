import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Schema } from '../../record/column.js';
import type { Row } from '../../record/row-packer.js';
import type { Ledger } from '../../storage/ledger.js';
import type { WriterTask } from '../plugin/contract.js';
import { checkAbort } from './abort.js';
import {
  assertDirtyCount,
  assertSameRows,
  assertThat,
  checksOf,
  typesCheck,
  type Check,
  type SetUp,
} from './check.js';
import { Rig, startWriter, writeRows, type Subject } from './rig.js';
import { ledgerIn } from './trial.js';

/** Each check needs an empty target, so give a function that makes one. */
export interface WriterCase {
  options: object;
  columns: Schema;
  /** At least two. */
  rows: readonly Row[];
  /** A row that fits the columns, but that the target cannot take. */
  dirtyRow?: Row;
  /** For `writerJobChecks`, in place of `awkwardRows(columns)`. The first column must tell the rows apart. */
  awkward?: readonly Row[];
  /** The rows in the target, in any order. */
  readBack(): readonly Row[] | Promise<readonly Row[]>;
}

/** The checks for the writer in this folder, or of this name. */
export function writerChecks(plugin: string, setUp: SetUp<WriterCase>): Check[] {
  const subjectOf = ({ options }: WriterCase): Subject => ({ kind: 'writer', plugin, options });

  /** Runs a task for each list of batches, all at once. Returns how many rows were dirty. */
  const load = (given: WriterCase, tasks: (readonly Row[])[][], recycles?: boolean): Promise<number> =>
    Rig.with(subjectOf(given), async (rig) => {
      const targets = await startWriter(rig, given.columns, tasks.length);
      const running = tasks.map(async (batches, id) => {
        const task = await rig.plugins.writer.open(rig.task(id), targets[id]);
        for (const rows of batches) await writeRows(rig, task, given.columns, rows, recycles);
        await task.close?.();
      });
      await Promise.all(running);
      await rig.plugins.writer.post?.();
      return rig.dirty.length;
    });

  return checksOf(setUp, {
    async 'tasks deliver each row once'(given) {
      const { rows } = given;
      await load(given, [[rows.slice(0, 1)], [rows.slice(1)], []]);
      assertSameRows(await given.readBack(), rows, 'After three tasks');
    },

    async 'write returns only when it is done with its batch'(given) {
      await load(given, [given.rows.map((row) => [row])], true);
      assertSameRows(await given.readBack(), given.rows, 'With each batch recycled at once');
    },

    async 'dirty rows are reported, and cost no others'(given) {
      const { rows, dirtyRow } = given;
      const dirty = await load(given, [[dirtyRow ? rows.toSpliced(1, 0, dirtyRow) : rows]]);
      assertDirtyCount(dirty, dirtyRow ? 1 : 0);
      assertSameRows(await given.readBack(), rows, 'Beside the dirty row');
    },

    async 'a repeated commit repeats no row'(given) {
      await Rig.with(subjectOf(given), (rig) => repeatCommit(rig, given));
      assertSameRows(await given.readBack(), given.rows, 'After the repeat');
    },

    'an abort releases its resources': (given) =>
      checkAbort({ subject: subjectOf(given), columns: given.columns, rows: given.rows }),
  }).concat(typesCheck(plugin));
}

async function repeatCommit(rig: Rig, given: WriterCase): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'datax-kit-'));
  try {
    await repeatCommitWith(ledgerIn(folder), rig, given);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Holds a writer to what it claims: a ledger, tokens, rows that may be written twice, or none of these. */
async function repeatCommitWith(local: Ledger, rig: Rig, { columns, rows }: WriterCase): Promise<void> {
  const { writer } = rig.plugins;
  const id = randomBytes(8).toString('hex');
  const settings = { job: id, exact: true, isBuffered: false, idleSec: 60, run: { slot: id } };
  const checkpoints = writer.checkpoint?.(settings, { ledger: () => local, isShared: false });
  await checkpoints?.beginRun?.(id, false);
  const [target] = await startWriter(rig, columns);
  const ledger = checkpoints?.ledger?.();
  await ledger?.open();
  const write = async (): Promise<WriterTask> => {
    const task = await writer.open(rig.task(), target);
    await writeRows(rig, task, columns, rows);
    return task;
  };
  if (ledger) {
    for (const attempt of [1, 2]) {
      const task = await write();
      const isDone = await task.commit?.([{ key: 'mark', revision: 0, value: attempt }]);
      assertThat(isDone === (attempt === 1), `Commit ${attempt} of the same revision returned ${isDone}`);
      await task.close?.();
    }
    const [entry] = await ledger.get(['mark']);
    const isRight = entry?.revision === 1 && entry.value === 1;
    assertThat(isRight, `The ledger has ${JSON.stringify(entry)} after one commit`);
  } else if (checkpoints?.hasArrived) {
    await (await write()).abort?.();
    const task = await write();
    await task.flush?.(`${id}-2`);
    assertThat(await checkpoints.hasArrived(`${id}-2`, target), 'hasArrived denies a token that was flushed');
    assertThat(!(await checkpoints.hasArrived(`${id}-1`, target)), 'hasArrived affirms an unused token');
    await task.close?.();
  } else {
    if (writer.repeatable?.()) await (await write()).close?.();
    await (await write()).close?.();
  }
  await writer.post?.();
}
