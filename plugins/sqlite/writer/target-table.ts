import { groupBy, type WriteMode } from 'datax-ts/sql';
import type * as core from 'datax-ts/sql';
import { findTable, isGenerated, pragmaOn, rowidOf } from '../catalog.js';
import type { Connection } from '../connection.js';
import { quoteName, quoteText } from '../syntax.js';
import { suggestedType } from '../types.js';

export interface TargetTable extends core.TargetTable {
  isView: boolean;
  /** That of the file's text, such as `UTF-8` or `UTF-16le`. */
  encoding: string;
}

/** A NULL rowid asks for the next number. Unless the job only inserts, a later row with that number would displace it. */
export async function describeTable(
  connection: Connection,
  table: string,
  verb: WriteMode['verb'],
): Promise<TargetTable> {
  const { name, columns } = await findTable(connection, table);
  const rowid = rowidOf(columns);
  const indexed = await connection.query(
    `SELECT i.name AS key, i.partial, p.name, p.coll FROM ${pragmaOn('index_list', name)} i,
       pragma_index_xinfo(i.name, ${quoteText(name.schema ?? 'main')}) p
     WHERE i."unique" AND p.key ORDER BY i.origin <> 'pk', i.seq DESC, p.seqno`,
  );
  const parts = indexed.filter(({ partial }) => partial === '0');
  if (rowid) parts.unshift({ key: 'rowid', name: rowid.name });
  const objects = await connection.query(
    `SELECT type FROM ${quoteName(name.schema ?? 'main')}.sqlite_schema WHERE tbl_name = ${quoteText(name.name)} COLLATE NOCASE`,
  );
  const hasTriggers = objects.some(({ type }) => type === 'trigger');
  const [{ encoding }] = await connection.query('PRAGMA encoding');
  return {
    name,
    encoding: encoding ?? '',
    columns: columns.map((column) => ({
      name: column.name ?? '',
      ...(suggestedType(column.type ?? '') ?? { type: 'string' }),
      declared: column.type ?? '',
      nullable: column.notnull === '0' && (column !== rowid || verb === 'insert'),
      hasDefault: column.dflt_value !== null,
      autoIncrement: column === rowid,
      generated: isGenerated(column),
      invisible: column.hidden !== '0' && !isGenerated(column),
      collation:
        parts.find((part) => part.name === column.name && /^(?!binary$)./i.test(part.coll ?? ''))?.coll ??
        undefined,
    })),
    transactional: true,
    hasTriggers,
    mayDropRows: hasTriggers,
    isView: objects.some(({ type }) => type === 'view'),
    hidesKeys: indexed.some(({ partial }) => partial !== '0'),
    uniqueKeys: groupBy(parts, (part) => [part.key ?? '', part.name ?? '']),
  };
}
