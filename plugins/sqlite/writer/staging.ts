// Binding a value costs three times what storing it does. So rows are laid out as the pages of a table in a private
// database, from which SQLite itself inserts them. No page of the user's file is ever written that way.

import type { Batch } from 'datax-ts/plugin';
import { encodeTablePages, type PageColumn } from 'datax-ts/sql';
import type { Connection } from '../connection.js';

/** A table whose first rowids hold some of a batch's rows, in the columns `c0`, `c1` and so on. */
export interface Staged {
  table: string;
  rowCount: number;
}

const SCHEMA = 'datax_staging';
const PAGE_SIZE = 1 << 15;
const MOST_COLUMNS = 2000;
const FEWEST_COLUMNS = 16;
const USUAL_PAGES = 64;
const CACHE_KIB = 4096;
const SET_PAGE = `UPDATE sqlite_dbpage SET data = ? WHERE schema = '${SCHEMA}' AND pgno = ?`;

const stagings = new WeakMap<Connection, Staging>();

export class Staging {
  /** The pages of each table, its root first. */
  private readonly pages = new Map<string, number[]>();

  private constructor(private readonly connection: Connection) {}

  /** The first call for a connection must come outside a transaction. */
  static async of(connection: Connection): Promise<Staging> {
    const known = stagings.get(connection);
    if (known) return known;
    await connection.query(`ATTACH '' AS ${SCHEMA}`);
    for (const setting of [`page_size = ${PAGE_SIZE}`, `cache_size = -${CACHE_KIB}`, 'journal_mode = MEMORY'])
      await connection.query(`PRAGMA ${SCHEMA}.${setting}`);
    const staging = new Staging(connection);
    stagings.set(connection, staging);
    return staging;
  }

  /** Stages at least the first row, unless a cell of an unchecked column is doubted. */
  stage(batch: Batch, columns: PageColumn[]): Staged | undefined {
    const width = Math.min(MOST_COLUMNS, Math.max(FEWEST_COLUMNS, 2 ** Math.ceil(Math.log2(columns.length))));
    let { rowCount } = batch;
    for (let pageCount = USUAL_PAGES; ;) {
      const name = `rows_${width}_${pageCount}`;
      const numbers = this.pagesOf(name, width, pageCount);
      const pages = encodeTablePages(batch.slice(0, rowCount), columns, PAGE_SIZE, numbers);
      if (pages === 'doubted') return undefined;
      if (pages !== 'too few pages')
        return this.store({ table: `${SCHEMA}.${name}`, rowCount }, pages, numbers);
      if (rowCount > 1) rowCount >>= 1;
      else pageCount = Math.max(pageCount * 2, 2 ** Math.ceil(Math.log2(batch.byteSize(0, 1) / PAGE_SIZE)));
    }
  }

  /** A table gets its pages from a large blob. A rollback may have undone that. */
  private pagesOf(name: string, width: number, count: number): number[] {
    const { connection } = this;
    const known = this.pages.get(name);
    if (known && connection.values(`SELECT 1 FROM ${SCHEMA}.sqlite_schema WHERE name = ?`, name).length > 0)
      return known;
    const others = Array.from({ length: width - 1 }, (_, index) => `NULL AS c${index + 1}`);
    const blob = `zeroblob(${count * PAGE_SIZE}) AS c0`;
    connection.run(`CREATE TABLE ${SCHEMA}.${name} AS SELECT ${blob}, ${others.join()}`);
    const numbers = connection
      .values(`SELECT pageno FROM dbstat('${SCHEMA}') WHERE name = ? ORDER BY path`, name)
      .map(Number);
    this.pages.set(name, numbers);
    return numbers;
  }

  private store(staged: Staged, pages: Buffer, numbers: number[]): Staged {
    const { connection } = this;
    const write = (): void => {
      for (let at = 0; at < pages.length; at += PAGE_SIZE)
        connection.run(SET_PAGE, pages.subarray(at, at + PAGE_SIZE), BigInt(numbers[at / PAGE_SIZE]));
    };
    // SQLite remembers what a page's header said, until the page is rolled back.
    connection.run(`SAVEPOINT ${SCHEMA}`);
    write();
    connection.run(`ROLLBACK TO ${SCHEMA}`);
    connection.run(`RELEASE ${SCHEMA}`);
    write();
    const [found] = connection.values(`SELECT count(*) FROM ${staged.table}`);
    if (found !== BigInt(staged.rowCount))
      throw new Error(`SQLite sees ${Number(found)} of ${staged.rowCount} staged rows`);
    return staged;
  }
}
