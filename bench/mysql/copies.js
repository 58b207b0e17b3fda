// Trials that fill a MySQL table and check it.

import { job } from '../../test/support/jobs.js';
import { measureDatax, SETTING } from '../datax.js';
import { portsOf } from '../far.js';
import { assertSame } from '../fingerprint.js';
import { measureAll } from '../measure.js';
import { mysqlClient } from './client.js';
import { mysqlServer, sourceTable } from './servers.js';
import { ORDERS } from './shapes.js';
import { createTable, fingerprint } from './table.js';

export const CLIENT_PIPE = {
  against: 'client pipe',
  note:
    "The client pipe is the server's own client, `-B -N --quick -e 'select …'`, piped into another that runs " +
    "`LOAD DATA LOCAL` or `COPY`, for the table's two halves in parallel. CPU is the clients' alone.",
};

/** The trial of `load({ stage, source, target, halves })`. Each option is one departure from the plain copy. */
export function intoMysql(flavor, load, options = {}) {
  const { shape = ORDERS, copies = 1, localInfile = true } = options;
  const { prepare = ({ target }) => createTable(target, shape, { keyed: copies === 1 }) } = options;
  return async (stage) => {
    const [table, target] = await Promise.all([
      stage.use(sourceTable, flavor, shape),
      stage.use(mysqlServer, flavor, 'target'),
    ]);
    const context = { ...table, stage, target };
    await target.run(
      'drop table if exists datax_progress',
      `set global local_infile = ${localInfile ? 'ON' : 'OFF'}`,
    );
    await prepare(context);
    const result = await load(context);
    const expected = (await options.expected?.(context)) ?? table.expected;
    assertSame(await fingerprint(target, shape), expected, copies);
    return { ...result, bytes: table.bytes };
  };
}

export function dataxCopy(flavor, options = {}) {
  const { shape = ORDERS, copies = 1, read = { splitPk: 'id' }, write, resume, meanwhile } = options;
  async function load(context) {
    const dirtyRows = (await options.dirtyRows?.(context)) ?? 0;
    const [from, to] = await portsOf(context, options.roundTripMs);
    const running = measureDatax(
      job({
        reader: context.source.reader({ table: Array(copies).fill(shape.name), port: from, ...read }),
        writer: context.target.writer({ table: shape.name, port: to, ...write }),
        setting: { ...SETTING, errorLimit: { record: dirtyRows }, resume, ...options.setting },
      }),
    );
    const [result] = await Promise.all([running, meanwhile?.(context, running)]);
    const { recordsDirty } = result.report;
    if (recordsDirty === dirtyRows) return result;
    throw new Error(`datax reports ${recordsDirty} dirty rows instead of ${dirtyRows}.`);
  }
  return intoMysql(flavor, load, options);
}

/** `statements(loadInto)` is what the second client runs, if more than a load into the table. */
export function clientPipe(flavor, options = {}) {
  const { shape = ORDERS, statements = (loadInto) => loadInto(shape.name) } = options;
  const isBinary = shape.charset === 'binary';
  const charset = isBinary ? 'binary' : 'utf8mb4';
  // With an enclosing character set, the server reads the bare word NULL as NULL. No text here starts with one.
  const fields = isBinary ? '' : `fields enclosed by '"'`;
  const sql = statements(
    (table) => `load data local infile '/dev/stdin' into table ${table} character set ${charset} ${fields}`,
  );
  async function load({ source, target, halves }) {
    const [from, to] = await Promise.all([source, target].map((db) => mysqlClient(db, charset)));
    const pipeOf = (half) => [from.command(`select * from ${shape.name} where ${half}`), to.command(sql)];
    return measureAll(halves.map(pipeOf), from.env);
  }
  return intoMysql(flavor, load, options);
}
