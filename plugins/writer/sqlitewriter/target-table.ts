import { groupBy } from '../../common/group-by.js';
import type { Verb } from '../../common/rdbms/writer/options.js';
import type { TargetTable } from '../../common/rdbms/writer/target-table.js';
import { findTable, pragmaOn, rowidOf } from '../../common/sqlite/catalog.js';
import type { Connection } from '../../common/sqlite/connection.js';
import { quoteText } from '../../common/sqlite/syntax.js';
import { suggestedType } from '../../common/sqlite/types.js';

const HIDDEN = { IN_VIRTUAL_TABLE: '1', VIRTUAL: '2', STORED: '3' };

/** A NULL rowid asks for the next number. Unless the job only inserts, a later row with that number would displace it. */
export async function describeTable(connection: Connection, table: string, verb: Verb): Promise<TargetTable> {
  const { name, columns } = await findTable(connection, table);
  const rowid = rowidOf(columns);
  const parts = await connection.query(
    `SELECT i.name AS key, p.name FROM ${pragmaOn('index_list', name)} i, pragma_index_info(i.name) p
     WHERE i."unique" AND NOT i.partial ORDER BY p.seqno`,
  );
  if (rowid) parts.unshift({ key: 'rowid', name: rowid.name });
  const triggers = await connection.query(
    `SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ${quoteText(name.name)} COLLATE NOCASE`,
  );
  return {
    name,
    columns: columns.map((column) => ({
      name: column.name ?? '',
      ...(suggestedType(column.type ?? '') ?? { type: 'string' }),
      declared: column.type ?? '',
      nullable: column.notnull === '0' && (column !== rowid || verb === 'insert'),
      hasDefault: column.dflt_value !== null,
      autoIncrement: column === rowid,
      generated: column.hidden === HIDDEN.VIRTUAL || column.hidden === HIDDEN.STORED,
      invisible: column.hidden === HIDDEN.IN_VIRTUAL_TABLE,
    })),
    transactional: true,
    hasTriggers: triggers.length > 0,
    uniqueKeys: groupBy(parts, (part) => [part.key ?? '', part.name ?? '']),
  };
}
