// The checks that run whole jobs, in processes that are killed, paused and taken over.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Schema } from '../../record/column.js';
import type { Row } from '../../record/row-packer.js';
import type { Delivery } from '../plugin/contract.js';
import { awkwardRows } from './awkward.js';
import { assertSameRows, assertThat, checksOf, textOf, type Check, type SetUp } from './check.js';
import type { ReaderCase } from './reader-checks.js';
import { Trial } from './trial.js';
import type { WriterCase } from './writer-checks.js';

const QUIET_MS = 5000;
// A reader's rows are spread over this time, so that some are committed before the last is written.
const READING_SEC = 0.4;

/** Checks that a job with this reader delivers each row once, however it is interrupted. Each check needs a new source. */
export function readerJobChecks(plugin: string, setUp: SetUp<ReaderCase>): Check[] {
  function survives(
    { options, rows: given, dirty = 0 }: ReaderCase,
    when: string,
    interrupt: (trial: Trial) => Promise<unknown>,
  ): Promise<void> {
    const rows = typeof given === 'function' ? given(1) : given;
    const speed = { channel: 1, record: Math.ceil(rows.length / READING_SEC) };
    const setting = { resume: true, speed, errorLimit: { record: dirty } };
    return Trial.with({ kind: 'reader', plugin, options }, { columns: [], rows }, setting, async (trial) => {
      await interrupt(trial);
      assertSameRows(await trial.committed(), rows, when);
    });
  }

  return checksOf(setUp, {
    'a killed job goes on with each row once': (given) =>
      survives(given, 'After a kill and a second run', (trial) => trial.kill().then(() => trial.finish())),

    'a frozen job that is taken over repeats no row': (given) =>
      survives(given, 'After a takeover', (trial) => trial.pause(() => trial.finish('second'))),
  });
}

/**
 * Checks that a job with this writer alters no value and loses no row, however it is interrupted. `delivery` is what
 * the writer promises: `at-least-once` may repeat rows, and `idempotent` is run again from the start, without checkpoints.
 */
export function writerJobChecks(
  plugin: string,
  setUp: SetUp<WriterCase>,
  delivery: Delivery = 'transactional',
): Check[] {
  const mayRepeat = delivery === 'at-least-once';
  const checkpoints = { resume: delivery !== 'idempotent', delivery: mayRepeat ? delivery : 'exactly-once' };

  function survives(
    given: WriterCase,
    when: string,
    interrupt: (trial: Trial) => Promise<unknown>,
  ): Promise<void> {
    const { options, columns, rows } = given;
    return Trial.with({ kind: 'writer', plugin, options }, { columns, rows }, checkpoints, async (trial) => {
      await interrupt(trial);
      const found = await given.readBack();
      assertSameRows(mayRepeat ? distinct(found) : found, mayRepeat ? distinct(rows) : rows, when);
    });
  }

  const checks = checksOf(setUp, {
    async 'awkward values arrive unchanged, or their rows are dirty'(given) {
      const { options, columns, awkward: rows = awkwardRows(columns) } = given;
      const setting = { errorLimit: { record: Math.floor(rows.length / 2) } };
      await Trial.with({ kind: 'writer', plugin, options }, { columns, rows }, setting, async (trial) => {
        const { recordsDirty } = await trial.finish();
        const found = (await given.readBack()).map((row) => withoutPadding(row, columns));
        const ids = new Set(found.map(([id]) => textOf([id])));
        const kept = rows.filter(([id]) => ids.has(textOf([id]))).map((row) => withoutPadding(row, columns));
        assertSameRows(found, kept, 'Of the awkward rows');
        const lost = rows.length - kept.length - recordsDirty;
        assertThat(
          lost === 0,
          `Of ${rows.length} awkward rows, ${kept.length} arrived and ${recordsDirty} were dirty`,
        );
      });
    },

    'a killed job is finished by the next run': (given) =>
      survives(given, 'After a kill and a second run', (trial) => trial.kill().then(() => trial.finish())),

    'a job that is taken over cannot spoil the result': (given) =>
      survives(given, 'After a takeover', (trial) => trial.pause(() => trial.finish('second'))),

    'the rows of a quiet source are committed': (given) =>
      survives(given, 'After the source went on', async (trial) => {
        const { status, stderr } = await trial.pause(() => waitForHalf(given));
        assertThat(status === 0, `The job failed: ${stderr.trim()}`);
      }),
  });
  const [awkward, killed, , quiet] = checks;
  if (delivery === 'idempotent') return [awkward, killed];
  // The ledger of a writer with tokens lies in the state folder, so no other machine can take its job over.
  return delivery === 'token' ? [awkward, killed, quiet] : checks;
}

async function waitForHalf(given: WriterCase): Promise<void> {
  const half = given.rows.slice(0, Math.ceil(given.rows.length / 2));
  for (const deadline = performance.now() + QUIET_MS; ; await sleep(50)) {
    try {
      return assertSameRows(await given.readBack(), half, `After ${QUIET_MS / 1000} s without new rows`);
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
  }
}

function distinct(rows: readonly Row[]): Row[] {
  return [...new Map(rows.map((row) => [textOf(row), row])).values()];
}

/** A target may give a decimal or a time with zeros at the end of its fraction. */
function withoutPadding(row: Row, columns: Schema): Row {
  return row.map((value, index) =>
    typeof value === 'string' && ['double', 'date'].includes(columns[index]?.type)
      ? value.replace(/\.0*$|(?<=\.\d*[1-9])0+$/, '')
      : value,
  );
}
