import { DataxError } from '../../../plugin/index.js';
import type { Lend } from '../../pool.js';
import type { Session } from '../../session.js';
import type { ReadDialect } from '../dialect.js';
import type { TableQuery } from '../table-query.js';
import type { CursorColumn } from './cursor-column.js';
import { floorOf, nowLike, secondsOfMark, type Mark, type Unsettled } from './marks.js';

const DAY = 86400;

export interface Top {
  value: string;
  isAtMark: boolean;
  /** The same, unless that lies in the future. Then the largest value that does not, or else the mark's floor. */
  present: string | undefined;
}

/** The largest value from the mark's floor on. */
export async function findTop<S extends Session>(
  { dialect, lend }: { dialect: ReadDialect<S>; lend: Lend<S> },
  query: TableQuery,
  cursor: CursorColumn,
  mark: Mark | undefined,
): Promise<Top | undefined> {
  const floor = floorOf(mark);
  const fromFloor = floor === undefined ? cursor.fromStart : cursor.compare('>=', floor);
  const top = await lend((session) => findLargest(session, query, cursor, fromFloor, mark));
  const sample = top?.value ?? mark?.value ?? '';
  if (Number.isNaN(secondsOfMark(sample))) return top && { ...top, present: top.value };

  const clock = await lend((session) => dialect.clock(session));
  const now = nowLike(sample, cursor.column.temporal === 'instant', clock);
  // No zone is a day ahead.
  if (floor !== undefined && secondsOfMark(floor) > secondsOfMark(now) + DAY)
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
  mark?: Mark,
): Promise<Omit<Top, 'present'> | undefined> {
  // Only the server knows which texts are equal.
  const isAtMark = mark ? `CASE WHEN ${cursor.compare('=', mark.value)} THEN 1 ELSE 0 END` : '0';
  const select = query.select(condition, `${cursor.value} AS datax_v, ${isAtMark} AS datax_same`);
  const [row] = await session.query(`${select} ORDER BY ${cursor.order} DESC LIMIT 1`);
  if (!row) return undefined;
  const value = row.datax_v ?? '';
  const isExact = cursor.isNumber
    ? /^-?[\d.]+(e[+-]?\d+)?$/.test(value)
    : cursor.column.type !== 'date' || !Number.isNaN(secondsOfMark(value));
  if (isExact) return { value, isAtMark: row.datax_same === '1' };
  const problem = `the largest ${cursor.column.name} of ${query.table} is ${value}, which cannot be a mark`;
  throw new DataxError('SCHEMA', `${problem}. Exclude such rows with "where"`);
}

/** Where rows may yet come below the top: after the clock, or anywhere that the `open` transactions could write. */
export function unsettledBelow(top: Top, mark: Mark | undefined, open: string[]): Unsettled | undefined {
  if (open.length === 0) return top.present === top.value ? undefined : { floor: top.present };
  const earlier = mark?.unsettled?.awaited;
  // The earlier ones come first, or the floor would never rise on a server that always has some.
  if (earlier?.transactions.some((id) => open.includes(id))) return mark?.unsettled;
  return { floor: earlier?.to ?? floorOf(mark), awaited: { transactions: open, to: top.present } };
}
