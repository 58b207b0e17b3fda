import { kindOf, rowOf } from '../rows.js';
import { DATABASES } from './databases.js';

const REFUSED_EVERY = 97;

export const isRefused = ({ id }) => id % REFUSED_EVERY === 0;

/** A table, filled and read through its database's driver. */
export async function openTable(place, { columns, mode, reader, writer }) {
  const { end, server } = place;
  const database = DATABASES[end.kind](place);
  const login = server && { username: server.username, password: server.password };

  async function connect(triesLeft = 3) {
    try {
      return await database.connect();
    } catch (error) {
      if (error.code !== 'ETIMEDOUT' || triesLeft === 1) throw error;
      return connect(triesLeft - 1);
    }
  }

  // A connection for each use, since the server may have been restarted.
  async function connected(use) {
    const connection = await connect();
    try {
      return await use(connection);
    } finally {
      await connection.close();
    }
  }

  function literal(name, value) {
    if (value === null || name === 'flag') return String(value);
    const spell = { note: database.text, body: database.bytes, ratio: database.float }[kindOf(name)];
    return spell ? spell(value) : `'${value}'`;
  }

  const parts = [
    ...columns.map((name) => `${name} ${database.types[kindOf(name)]}`),
    ...(end.hasKey ? ['primary key (id)'] : []),
    ...(end.refusesRows ? [`check (id % ${REFUSED_EVERY} <> 0)`] : []),
  ];
  await connected(({ run }) => run(...database.create, `create table ${database.table} (${parts})`));

  const selection = end.isQuery ? { querySql: [`select ${columns} from t`] } : { table: ['t'] };
  return {
    reader: () => ({
      name: reader,
      parameter: {
        ...login,
        ...(!end.isQuery && { column: columns, splitPk: end.splitPk, splitFactor: 2 }),
        ...(mode === 'incremental' && { incremental: { column: 'step', lookback: 0 } }),
        connection: [{ jdbcUrl: [database.url], ...selection }],
      },
    }),
    writer: () => ({
      name: writer,
      parameter: {
        ...login,
        column: columns,
        writeMode: end.writeMode,
        preSql: end.isCleared ? [database.truncate] : [],
        connection: [{ jdbcUrl: database.url, table: ['t'] }],
      },
    }),
    add(rows) {
      const tuples = rows.map((row) => `(${columns.map((name) => literal(name, row[name]))})`);
      return connected(({ run }) => run(`insert into ${database.table} values ${tuples}`));
    },
    async read() {
      const selected = columns.map((name) => database.selected[name] ?? name);
      const found = await connected(({ query }) => query(`select ${selected} from ${database.table}`));
      return found.map((cells) => rowOf(columns, cells));
    },
    remove: () => connected(({ run }) => run(...database.drop)),
  };
}
