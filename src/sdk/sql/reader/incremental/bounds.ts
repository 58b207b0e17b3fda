import { DataxError } from '../../../plugin/index.js';
import type { Lend } from '../../pool.js';
import { selectValues, type Session } from '../../session.js';
import type { WithIncrements } from '../dialect.js';
import type { TableQuery } from '../table-query.js';
import type { CursorColumn } from './cursor-column.js';
import { floorOf, nowLike, secondsOfWatermark, type Watermark, type Unsettled } from './watermarks.js';

const DAY = 86400;

export interface Top {
  value: string;
  isAtWatermark: boolean;
  /** The top value, unless that lies in the future. Then the largest value that does not, or else the watermark's floor. */
  present: string | undefined;
}

/** The largest value from the watermark's floor on. */
export async function findTop<S extends Session>(
  { dialect, lend }: { dialect: WithIncrements<S>; lend: Lend<S> },
  query: TableQuery,
  cursor: CursorColumn,
  watermark: Watermark | undefined,
): Promise<Top | undefined> {
  const floor = floorOf(watermark);
  const fromFloor = floor === undefined ? cursor.fromStart : cursor.compare('>=', floor);
  const top = await lend((session) => findLargest(session, query, cursor, fromFloor, watermark));
  const sample = top?.value ?? watermark?.value ?? '';
  if (Number.isNaN(secondsOfWatermark(sample))) return top && { ...top, present: top.value };

  const clock = await lend((session) => dialect.incremental.clock(session));
  const now = nowLike(sample, cursor.column.temporal === 'instant', clock);
  // No zone is a day ahead.
  if (floor !== undefined && secondsOfWatermark(floor) > secondsOfWatermark(now) + DAY)
    throw new DataxError(
      'STATE',
      `the mark of ${query.table} is ${floor}, which is in the future and hides every row before it. Run with --reset-mark, and an incremental.start from which rows are missing`,
    );
  if (!top || top.value <= now) return top && { ...top, present: top.value };
  const untilNow = `${fromFloor} AND ${cursor.compare('<=', now)}`;
  const present = await lend((session) => findLargest(session, query, cursor, untilNow));
  return { ...top, present: present?.value ?? floor };
}

export async function findLargest(
  session: Session,
  query: TableQuery,
  cursor: CursorColumn,
  condition: string,
  watermark?: Watermark,
): Promise<Omit<Top, 'present'> | undefined> {
  // Only the server knows which texts are equal.
  const isAtWatermark = watermark
    ? `CASE WHEN ${cursor.compare('=', watermark.value)} THEN 1 ELSE 0 END`
    : '0';
  const select = query.select(condition, `${cursor.value} AS datax_v, ${isAtWatermark} AS datax_same`);
  const [row] = await selectValues(session, query.syntax.limit(`${select} ORDER BY ${cursor.order} DESC`, 1));
  if (!row) return undefined;
  const text = row[0] ?? '';
  const value = cursor.parse?.(text) ?? text;
  const isExact = cursor.isNumber
    ? /^-?[\d.]+(e[+-]?\d+)?$/.test(value)
    : cursor.column.type !== 'date' || !Number.isNaN(secondsOfWatermark(value));
  if (isExact) return { value, isAtWatermark: row[1] === '1' };
  const problem = `the largest ${cursor.column.name} of ${query.table} is ${value}, which cannot be a mark`;
  throw new DataxError('SCHEMA', `${problem}. Exclude such rows with "where"`);
}

/** Where rows may yet come below the top: after the clock, or anywhere that the `open` transactions could write. */
export function unsettledBelow(
  top: Top,
  watermark: Watermark | undefined,
  open: string[],
): Unsettled | undefined {
  if (open.length === 0) return top.present === top.value ? undefined : { floor: top.present };
  const earlier = watermark?.unsettled?.awaited;
  // The earlier ones come first, or the floor would never rise on a server that always has some.
  if (earlier?.transactions.some((id) => open.includes(id))) return watermark?.unsettled;
  return { floor: earlier?.to ?? floorOf(watermark), awaited: { transactions: open, to: top.present } };
}
