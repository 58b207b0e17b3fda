import type { ZoneRules } from '../../../record/time/time-zone.js';
import type { Session } from '../session.js';

const DAY = 86400;
// The widest MySQL TIMESTAMP ends in 2106.
const LAST_INSTANT = 2 ** 32;

/** How to ask a server for the rules of its session's zone. */
export interface ZoneProbe {
  /** Tells this zone from the server's others. */
  name: string;
  /** An expression for the seconds east of UTC at an instant, which is given in seconds since 1970. */
  offsetSql: (instant: string | number) => string;
  /** The earliest instant for which that has an answer. */
  first: number;
}

/** Asks a server when the offset of its session changes. */
export async function probeZone(
  session: Session,
  { offsetSql, first }: ZoneProbe,
): Promise<Exclude<ZoneRules, string>> {
  const offsetsAt = async (instants: number[]): Promise<number[]> => {
    const list = instants.map((instant, index) => `${offsetSql(instant)} AS o${index}`);
    const [row] = await session.query(`SELECT ${list.join(', ')}`);
    return instants.map((_, index) => Number(row[`o${index}`]));
  };
  const side = Math.ceil(Math.sqrt((LAST_INSTANT - first) / DAY));
  const numbers = `(${Array.from({ length: side }, (_, n) => `SELECT ${n} AS n`).join(' UNION ALL ')})`;
  // The large factor makes it a 64-bit number in PostgreSQL.
  const day = `(${LAST_INSTANT} * 0 + a.n * ${side} + b.n) * ${DAY} + ${first}`;
  const next = offsetSql(`${day} + ${DAY}`);
  const days = await session.query(
    `SELECT ${day} AS start, ${next} AS next FROM ${numbers} a, ${numbers} b WHERE ${offsetSql(day)} <> ${next} ORDER BY 1`,
  );
  const [initial] = await offsetsAt([first]);

  // Narrows each change from its day to its second, all of them side by side.
  const changes = days.map((row) => ({ lastBefore: Number(row.start), offset: Number(row.next) }));
  for (let step = 2 ** 16; step >= 1 && changes.length > 0; step /= 2) {
    const offsets = await offsetsAt(changes.map(({ lastBefore }) => lastBefore + step));
    changes.forEach((change, index) => {
      if (offsets[index] !== change.offset) change.lastBefore += step;
    });
  }
  return [[first, initial], ...changes.map(({ lastBefore, offset }) => [lastBefore + 1, offset] as const)];
}
