import { newTaskStats } from '../../report/task-stats.js';
import type { Cell, Schema } from '../../record/column.js';
import type { Row } from '../../record/row-packer.js';
import {
  assertDirtyCount,
  assertSameRows,
  assertThat,
  checksOf,
  typesCheck,
  type Check,
  type SetUp,
} from './check.js';
import { Rig } from './rig.js';

export interface TransformerCase {
  options: object;
  columns: Schema;
  rows: readonly Row[];
  expected: readonly Row[];
  /** How many of the rows it must report as dirty. */
  dirty?: number;
}

/** The checks for the transformer in this folder, or of this name. */
export function transformerChecks(plugin: string, setUp: SetUp<TransformerCase>): Check[] {
  const transform = (
    { options, columns }: TransformerCase,
    batches: (readonly Row[])[],
  ): Promise<{ rows: Cell[][]; dirty: number }> =>
    Rig.with({ kind: 'transformer', plugin, options }, (rig) => {
      const { transformers } = rig.plugins;
      const task = rig.task();
      const stats = newTaskStats({ id: 0, label: '', split: {} }, 0);
      const [promised] = transformers?.columns([columns]) ?? [];
      const rows = batches.flatMap((input) => {
        const batch = transformers?.apply(rig.batchOf(columns, input), task.dirty.bind(task), stats);
        const isAsPromised =
          !promised || !batch?.rowCount || JSON.stringify(batch.schema) === JSON.stringify(promised);
        assertThat(isAsPromised, 'Its rows do not have the columns that "columns" gives');
        return [...(batch?.rows() ?? [])];
      });
      return Promise.resolve({ rows, dirty: rig.dirty.length });
    });

  return checksOf(setUp, {
    async 'it gives the expected rows'(given) {
      assertSameRows((await transform(given, [given.rows])).rows, given.expected, 'In one batch');
    },

    // Channels and resumed runs each see only some of the rows.
    async 'a row does not depend on the others'(given) {
      const rows: Cell[][] = [];
      for (const row of given.rows) rows.push(...(await transform(given, [[row]])).rows);
      assertSameRows(rows, given.expected, 'With each row alone');
    },

    async 'dirty rows are reported'(given) {
      assertDirtyCount((await transform(given, [given.rows])).dirty, given.dirty);
    },
  }).concat(typesCheck(plugin));
}
