import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { DataxError, during } from '../errors.js';
import type { VerifiedTable } from '../report/perf-trace.js';
import { formatCount } from '../report/units.js';
import type { Reader, Split } from '../sdk/plugin/contract.js';
import type { Batch } from '../record/batch.js';
import { ColumnSettings } from '../record/column-settings.js';
import type { Schema } from '../record/column.js';
import { splitsOf, type Steps } from '../engine/steps/steps.js';
import { allOrStop, untilStopped, withStopper } from '../stopping.js';
import type { Sign } from './checksums.js';
import { Comparable } from './comparable.js';
import { Comparison } from './comparison.js';
import { Differences } from './differences.js';
import { withTargetReader } from './read-back.js';

const MOST_TABLES_EXPLAINED = 5;
const WHOLE = { keepOrder: false, resumable: false, upserts: false };

type Method = 'count' | 'checksum';

interface Side {
  name: string;
  sign: Sign;
  reader: Reader;
  splits: Split[];
  rows: number;
  /** How many of the rows the reader found dirty. */
  unreadable: number;
}

/** Compares the job's source with its target, and fails if they differ. */
export async function verify(steps: Steps, method: Method): Promise<void> {
  const { trace, signal } = steps.environment;
  const { reader } = steps.plugins;
  const schemas = await steps.checkReader(reader);
  const splits = await steps.plan({ ...steps.needs, ...WHOLE });
  const { tablesApart } = steps.needs;
  const verified = (trace.verified ??= { method, tables: [] });
  const failures: string[] = [];
  for (const table of new Set(tablesApart ? splits.map((split) => split.table) : [undefined])) {
    const schema = schemas.find((one) => !tablesApart || one[0].table === table);
    const own = splits.filter((split) => !tablesApart || split.table === table);
    const source: Side = { name: 'source', sign: 1, reader, splits: own, rows: 0, unreadable: 0 };
    const explains = failures.length < MOST_TABLES_EXPLAINED;
    const comparing = during('verify', () => compare(steps, source, schema, { method, explains }));
    const { result, lines } = await trace.time('verify', () => untilStopped(comparing, signal));
    verified.tables.push(result);
    if (!result.matches) failures.push(lines.join('\n  '));
  }
  if (failures.length > 0) throw new DataxError('VERIFY', failures.join('\n'));
}

async function compare(
  steps: Steps,
  source: Side,
  schema: Schema | undefined,
  { method, explains }: { method: Method; explains: boolean },
): Promise<{ result: VerifiedTable; lines: string[] }> {
  return withTargetReader(steps, schema, async ({ label, reader, schema: columns }) => {
    const splits = await splitsOf(reader, { channels: steps.channels, tablesApart: false, ...WHOLE });
    const target: Side = { name: 'target', sign: -1, reader, splits, rows: 0, unreadable: 0 };
    const sides = [source, target];
    const settings = new ColumnSettings(steps.environment.config.column, (message) =>
      steps.log.info(message),
    );
    const comparable = new Comparable(schema, columns, settings);
    const pass = (into: Comparison | Differences): Promise<void> =>
      readAll(steps, sides, (batch, sign) => into.add(comparable.of(batch), sign));

    const comparison = new Comparison(columns, schema);
    await (method === 'count' ? readAll(steps, sides) : pass(comparison));
    const sourceRows = source.rows;
    const targetRows = target.rows;
    const unreadable = sides.filter((side) => side.unreadable > 0 && method === 'checksum');
    const matches =
      sourceRows === targetRows && unreadable.length + comparison.buckets.differing().length === 0;
    const result = { target: label, sourceRows, targetRows, matches };
    const counts = `${formatCount(sourceRows)} row(s) in the source and ${formatCount(targetRows)} in the target`;
    const lines = [
      `${label} differs from its source, with ${counts}.`,
      ...unreadable.map(
        (side) =>
          `${formatCount(side.unreadable)} row(s) of the ${side.name} are dirty, and cannot be compared.`,
      ),
    ];
    if (matches || !explains) return { result, lines };
    if (method === 'count') await pass(comparison);
    if (comparison.buckets.differing().length > 0) {
      const differences = new Differences(comparison);
      await pass(differences);
      lines.push(...differences.describe());
    }
    if (targetRows > sourceRows)
      lines.push('A target that also holds rows of other jobs or earlier runs cannot be verified.');
    return { result, lines };
  });
}

/** Reads both sides at once, each on the job's channels. Without `take`, rows are only counted. */
function readAll(steps: Steps, sides: Side[], take?: (batch: Batch, sign: Sign) => void): Promise<void> {
  return withStopper(steps.environment.signal, async (stopper) => {
    const { signal } = stopper;
    const readSplit = async (side: Side, split: Split, id: number): Promise<void> => {
      const counted = take ? undefined : await side.reader.count?.(split, signal);
      side.rows += counted ?? 0;
      if (counted !== undefined) return;
      const dirty = (): void => {
        side.rows++;
        side.unreadable++;
      };
      for await (const batch of side.reader.read(split, { id, signal, dirty, onlyReads: true, trace() {} })) {
        side.rows += batch.rowCount;
        if (batch.rowCount > 0) take?.(batch, side.sign);
        batch.memory.release();
        await yieldToEvents();
        signal.throwIfAborted();
      }
    };
    const channels = sides.flatMap((side) => {
      side.rows = side.unreadable = 0;
      const waiting = side.splits.entries();
      return Array.from({ length: steps.channels }, () =>
        during(`reading the ${side.name}`, async () => {
          for (const [id, split] of waiting) await readSplit(side, split, id);
        }),
      );
    });
    await allOrStop(channels, stopper);
    signal.throwIfAborted();
  });
}
