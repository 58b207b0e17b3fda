import mysql from 'mysql2/promise';

const { Types, Charsets } = mysql;

// Numbers, dates and JSON are announced in the binary character set too, so that alone does not tell.
const BYTE_TYPES = new Set(
  ['STRING', 'VAR_STRING', 'VARCHAR', 'TINY_BLOB', 'BLOB', 'MEDIUM_BLOB', 'LONG_BLOB', 'GEOMETRY'].map(
    (name) => Types[name],
  ),
);

function isBinary({ columnType, characterSet, extendedFormat }) {
  if (columnType === Types.BIT) return true;
  return BYTE_TYPES.has(columnType) && characterSet === Charsets.BINARY && extendedFormat !== 'json';
}

/** A root connection whose cells are the server's exact text, a Buffer for binary columns, or null. */
export async function connectAsRoot(port, database) {
  const connection = await mysql.createConnection({
    host: '127.0.0.1',
    port,
    user: 'root',
    database,
    rowsAsArray: true,
    typeCast: false,
  });
  connection.on('error', () => {}); // Tests kill connections on purpose; the next query still fails.

  /** Rows as arrays; none for a statement without a result set. */
  async function query(sql, values) {
    const [rows, fields] = await connection.query(sql, values);
    if (!fields) return [];
    const binary = fields.map(isBinary);
    return rows.map((row) => row.map((cell, i) => (cell === null || binary[i] ? cell : cell.toString())));
  }

  async function run(...statements) {
    for (const statement of statements) await connection.query(statement);
  }

  // Not end(), which would queue behind a statement that waits for a lock.
  return { query, run, close: () => connection.destroy() };
}
