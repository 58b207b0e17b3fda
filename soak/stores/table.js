import { kindOf, rowOf } from '../rows.js';
import { DATABASES } from './databases.js';

const REFUSED_EVERY = 97;

export const ACCEPTED = `id % ${REFUSED_EVERY} <> 0`;

export const isRefused = ({ id }) => id % REFUSED_EVERY === 0;

const loginOf = (server) => server && { username: server.username, password: server.password };

/** The reader of the table `t` at a `url`. */
export function readerOf({ end, server }, { reader, mode, upkeep }, { url, readerOptions }, columns) {
  const selection = end.isQuery ? { querySql: [`select ${columns} from t`] } : { table: ['t'] };
  return {
    name: reader,
    parameter: {
      ...loginOf(server),
      ...readerOptions,
      ...(!end.isQuery && { column: upkeep?.isStar ? ['*'] : columns, splitPk: end.splitPk, splitFactor: 2 }),
      ...(mode === 'incremental' && { incremental: { column: 'step', lookback: 0 } }),
      connection: [{ jdbcUrl: [url], ...selection }],
    },
  };
}

/** A table, filled and read through its database's driver. `design` is for one that differs from the plan's. */
export async function openTable(place, plan, design = {}) {
  const {
    columns = () => plan.columns,
    typeOf = ({ types }, name) => types[kindOf(name)],
    constraints = () => [],
  } = design;
  const { end, server } = place;
  const database = DATABASES[end.kind](place);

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
    ...columns().map((name) => `${name} ${typeOf(database, name)}`),
    ...(end.hasKey ? ['primary key (id)'] : []),
    ...(end.refusesRows ? [`check (${ACCEPTED})`] : []),
    ...constraints(database),
  ];
  await connected(({ run }) =>
    run(...database.create, `create table ${database.table} (${parts}) ${database.tableOptions ?? ''}`),
  );

  return {
    database,
    connected,
    reader: () => readerOf(place, plan, database, columns()),
    writer: () => ({
      name: plan.writer,
      parameter: {
        ...loginOf(server),
        column: columns(),
        writeMode: end.writeMode,
        preSql: end.isCleared ? [database.truncate] : [],
        connection: [{ jdbcUrl: database.url, table: ['t'] }],
      },
    }),
    add(rows) {
      const tuples = rows.map((row) => `(${columns().map((name) => literal(name, row[name]))})`);
      return connected(({ run }) => run(`insert into ${database.table} values ${tuples}`));
    },
    async read(names = columns(), present = names) {
      const selected = names.map((name) =>
        present.includes(name) ? (database.selected[name] ?? name) : 'null',
      );
      const found = await connected(({ query }) => query(`select ${selected} from ${database.table}`));
      return found.map((cells) => rowOf(names, cells));
    },
    remove: () => connected(({ run }) => run(...database.drop)),
  };
}
