import { randomBytes } from 'node:crypto';
import type { Schema } from '../../record/column.js';
import type { Row } from '../../record/row-packer.js';
import { checkAbort } from './abort.js';
import { assertSameRows, assertThat, checksOf, typesCheck, type Check, type SetUp } from './check.js';
import { Rig, type Subject } from './rig.js';
import { startWriter, writeRows } from './writing.js';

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
      const open = await startWriter(rig, given.columns, tasks.length);
      const running = tasks.map(async (batches, id) => {
        const task = await open(id);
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
      assertThat(
        dirty === (dirtyRow ? 1 : 0),
        `It reported ${dirty} dirty row(s) instead of ${dirtyRow ? 1 : 0}`,
      );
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

/** A writer is held to what it claims: a ledger, rows that may be written twice, or neither. */
async function repeatCommit(rig: Rig, { columns, rows }: WriterCase): Promise<void> {
  const { writer } = rig.plugins;
  const id = randomBytes(8).toString('hex');
  const checkpoints = writer.checkpoint?.({
    job: id,
    exact: true,
    isBuffered: false,
    idleSec: 60,
    run: { slot: id },
  });
  await checkpoints?.beginRun?.(id, false);
  const open = await startWriter(rig, columns);
  const ledger = checkpoints?.ledger?.();
  await ledger?.open();
  for (const attempt of (ledger ?? writer.repeatable?.()) ? [1, 2] : [1]) {
    const task = await open();
    await writeRows(rig, task, columns, rows);
    const isCommitted = ledger && (await task.commit?.([{ key: 'mark', revision: 0, value: attempt }]));
    assertThat(
      !ledger || isCommitted === (attempt === 1),
      `Commit ${attempt} of the same revision returned ${isCommitted}`,
    );
    await task.close?.();
  }
  const [entry] = (await ledger?.get(['mark'])) ?? [];
  assertThat(
    !ledger || (entry?.revision === 1 && entry.value === 1),
    `The ledger has ${JSON.stringify(entry)} after one commit`,
  );
  await writer.post?.();
}
