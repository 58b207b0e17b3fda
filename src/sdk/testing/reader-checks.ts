import { setTimeout as sleep } from 'node:timers/promises';
import type { Json } from '../../json.js';
import type { Split } from '../plugin/contract.js';
import type { Cell } from '../../record/column.js';
import type { Row } from '../../record/row-packer.js';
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
import { batchesOf, Rig, splitsOf, type Subject } from './rig.js';

const MOST_POSITIONS = 50;
const LARGEST_BATCH = 1 << 25;
const PAUSE_MS = 300;

export interface ReaderCase {
  options: object;
  /** The sound rows of the source, in any order. A function gets the channel count, if they depend on it. */
  rows: readonly Row[] | ((channels: number) => readonly Row[]);
  /** How many more rows it must report as dirty. */
  dirty?: number;
  /** How much the source has served so far, such as pages. The whole of it should be five or more. */
  served?(): number;
}

interface Step {
  rows: Cell[][];
  position?: Json;
}

/** The checks for the reader in this folder, or of this name. */
export function readerChecks(plugin: string, setUp: SetUp<ReaderCase>): Check[] {
  const subjectOf = ({ options }: ReaderCase): Subject => ({ kind: 'reader', plugin, options });
  const plan = (given: ReaderCase, channels: number, resumable?: boolean): Promise<Split[]> =>
    Rig.with(subjectOf(given), (rig) => splitsOf(rig, channels, resumable));

  /** One instance makes the splits and another reads them, as on a worker thread. */
  async function readAll(given: ReaderCase, channels: number): Promise<{ rows: Cell[][]; dirty: number }> {
    const splits = await plan(given, channels);
    return Rig.with(subjectOf(given), async (rig) => {
      const steps: Step[][] = [];
      for (const split of splits) steps.push(await stepsOf(rig, split));
      return { rows: rowsOf(steps.flat()), dirty: rig.dirty.length };
    });
  }

  return checksOf(setUp, {
    async 'splits cover each row once'(given) {
      for (const channels of [1, 2, 5]) {
        const expected = typeof given.rows === 'function' ? given.rows(channels) : given.rows;
        assertSameRows((await readAll(given, channels)).rows, expected, `With ${channels} channel(s)`);
      }
    },

    async 'it resumes from each position'(given) {
      const splits = await plan(given, 1, true);
      await Rig.with(subjectOf(given), async (rig) => {
        for (const split of splits) {
          const steps = await stepsOf(rig, split, { maxRows: 2 });
          const placed = [...steps.keys()].filter((index) => steps[index].position !== undefined);
          const stride = Math.ceil(placed.length / MOST_POSITIONS);
          for (const index of placed.filter((_, nth) => nth % stride === 0)) {
            const from = JSON.stringify(steps[index].position);
            const rest = await stepsOf(rig, split, { from: JSON.parse(from) as Json, maxRows: Infinity });
            assertSameRows(rowsOf(rest), rowsOf(steps.slice(index + 1)), `From the position ${from}`);
          }
        }
      });
    },

    async 'dirty rows are reported, and cost no others'(given) {
      assertDirtyCount((await readAll(given, 1)).dirty, given.dirty);
    },

    async 'it waits for a slow writer'(given) {
      const [split] = await plan(given, 1);
      await Rig.with(subjectOf(given), async (rig) => {
        const before = given.served?.() ?? 0;
        let whilePaused: number | undefined;
        for await (const batch of batchesOf(rig, split)) {
          assertThat(
            batch.rowCount < 2 || batch.byteSize() <= LARGEST_BATCH,
            'It gave more than 32 MiB of rows at once',
          );
          if (batch.rowCount > 0)
            whilePaused ??= await sleep(PAUSE_MS).then(() => (given.served?.() ?? 0) - before);
        }
        const total = (given.served?.() ?? Infinity) - before;
        assertThat(
          (whilePaused ?? 0) < total,
          `It had read the whole source (${total}) while the writer still had its first rows`,
        );
      });
    },

    'an abort releases its resources': (given) => checkAbort({ subject: subjectOf(given) }),
  }).concat(typesCheck(plugin));
}

async function stepsOf(
  rig: Rig,
  split: Split,
  checkpoint?: Parameters<typeof batchesOf>[2],
): Promise<Step[]> {
  const steps: Step[] = [];
  for await (const batch of batchesOf(rig, split, checkpoint)) {
    steps.push({ rows: [...batch.rows()], position: batch.position });
    batch.memory.release();
  }
  return steps;
}

function rowsOf(steps: Step[]): Cell[][] {
  return steps.flatMap(({ rows }) => rows);
}
