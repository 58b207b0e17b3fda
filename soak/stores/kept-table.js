import { kindOf, PARENT } from '../rows.js';
import { ACCEPTED, openTable } from './table.js';

const REFERRED = [10, 20, 30];
const INDEXES = {
  by_step: 'index by_step on @ (step)',
  by_step_id: 'unique index by_step_id on @ (step, id)',
};

/** The type of a column before the source has widened it. SQLite's columns have no widths. */
const firstType = (database, name, { widened }) =>
  (widened.includes(name) && database.narrowTypes?.[name]) || database.types[kindOf(name)];

function firstColumns({ columns, upkeep }) {
  return columns.filter((name) => !upkeep.gained.includes(name));
}

/** The source of an upkeep round, whose rows and columns change between deliveries. */
export async function openChangingTable(place, plan) {
  const { upkeep } = plan;
  let columns = firstColumns(plan);
  const store = await openTable(place, plan, {
    columns: () => columns,
    typeOf: (database, name) => firstType(database, name, upkeep),
  });
  const { database, connected } = store;
  const { table, types } = database;
  if (upkeep.kind === 'created')
    await connected(({ run }) =>
      run(...Object.values(INDEXES).map((sql) => `create ${sql.replace('@', table)}`)),
    );

  return {
    ...store,
    columns: () => columns,
    async grow() {
      const added = upkeep.gained.map((name) => `add column ${name} ${types[name]}`);
      const widened = upkeep.widened.map((name) => database.retype(name, types[name]));
      await connected(({ run }) =>
        run(...[...added, ...widened].map((change) => `alter table ${table} ${change}`)),
      );
      columns = [...columns, ...upkeep.gained];
    },
    async replaceAll(rows) {
      await connected(({ run }) => run(`delete from ${table}`));
      await store.add(rows);
    },
  };
}

/** The target of an upkeep round, with all that depends on it. */
export async function openKeptTable(place, plan) {
  const { end, server, name } = place;
  const { upkeep } = plan;
  const { kind, marker } = upkeep;
  const markers = marker ? [marker] : [];
  // Under replaceWhere it is the condition that refuses rows.
  const store = await openTable(
    { ...place, end: { ...end, refusesRows: end.refusesRows && !upkeep.hasWhere } },
    plan,
    {
      columns: () => [...firstColumns(plan), ...markers],
      typeOf: (database, column) => firstType(database, column, upkeep),
      constraints: ({ table }) =>
        upkeep.refersToItself ? [`foreign key (${PARENT}) references ${table} (id)`] : [],
    },
  );
  const { database, connected } = store;
  const { table, beside } = database;
  const account = upkeep.hasProcess ? database.accountWithProcess?.(server.password) : undefined;
  const listed = (sql) => connected(async ({ query }) => (await query(sql)).map(([value]) => String(value)));

  return {
    ...store,
    polling: {
      watched: upkeep.hasView ? beside('shown') : table,
      anchor: beside('anchor'),
      beginSnapshot: database.beginSnapshot,
      restMs: database.pollingRestMs,
      // Without a write-ahead log, a reader's transaction only keeps the writer out.
      // PostgreSQL shows a table that a wider type has rewritten as empty to an older snapshot.
      holdsSnapshots:
        { sqlite: upkeep.isWal, postgresql: upkeep.widened.length === 0 }[end.kind] ??
        'beginSnapshot' in database,
    },
    async prepare(rows) {
      if (rows.length > 0) await store.add(rows);
      const child = [
        `create table ${beside('child')} (id bigint, foreign key (id) references ${table} (id) on delete cascade)`,
        `insert into ${beside('child')} values ${REFERRED.map((id) => `(${id})`)}`,
      ];
      const statements = [
        ...database.asOwner,
        ...(database.beginSnapshot ? [`create table ${beside('anchor')} (id int)`] : []),
        ...(upkeep.isWal ? ['pragma journal_mode = wal'] : []),
        ...(upkeep.hasView ? [`create view ${beside('shown')} as select id, step from ${table}`] : []),
        ...(upkeep.hasChild ? child : []),
        ...(kind === 'created' ? [`drop table ${table}`] : []),
        ...(account?.create ?? []),
      ];
      await connected(({ run }) => run(...statements));
    },
    writer(columns) {
      const { name: plugin, parameter } = store.writer();
      const condition = end.refusesRows ? `step >= 0 and ${ACCEPTED}` : 'step >= 0';
      const own = {
        column: upkeep.isStar ? ['*'] : columns,
        writeMode: end.writeMode,
        ...(account && { username: name }),
        ...(upkeep.replaces && { loadMode: 'replace' }),
        ...(upkeep.hasWhere && { replaceWhere: condition }),
        ...(kind === 'evolve' && { onSchemaChange: 'evolve' }),
        ...(kind === 'deletes' && { deleteMissing: true, markDeleted: marker, maxDeleteShare: 0.5 }),
        // A constant column could be what tells the job's rows from another's.
        ...(kind === 'deletes' && plan.shape?.constants > 0 && { deleteWhere: '1 = 1' }),
        ...(kind === 'created' && { createTable: 'full' }),
      };
      return { name: plugin, parameter: { ...parameter, ...own } };
    },
    /** A column that the table has yet to get reads as NULL, and a table that is yet to be made as empty. */
    async read() {
      const present = await listed(database.columnNames);
      return present.length === 0 ? [] : store.read([...plan.columns, ...markers], present);
    },
    /** What is wrong, after a success, with anything but the table's rows. */
    async findFlaw() {
      const left = (await listed(database.tableNames)).filter((one) => one.startsWith('datax_stage_'));
      if (left.length > 0) return `the target still has ${left}`;
      if (upkeep.hasChild && (await listed(`select id from ${beside('child')}`)).length !== REFERRED.length)
        return 'the child table has lost rows';
      if (kind !== 'created') return undefined;
      const indexes = (await listed(database.indexNames)).filter((one) => one.includes('by_step'));
      const isComplete = indexes.length === Object.keys(INDEXES).length;
      return isComplete ? undefined : `the created table has the indexes [${indexes}]`;
    },
    remove: () => connected(({ run }) => run(...database.drop, ...(account?.drop ?? []))),
  };
}
