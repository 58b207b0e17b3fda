// Far servers get statements and batches before the earlier ones are answered. No result may differ for that.

import { expect, onTestFinished, test } from 'vitest';
import { runJob } from '../../dist/index.js';
import { eventually, expectExit, kill, throughProxy } from '../checkpoint/helpers.js';
import { copied, copyJob, count, sequence, tables, warnings } from '../support/copy.js';
import { runDatax, startDatax } from '../support/datax.js';
import { openFarProxy } from '../support/far-proxy.js';
import { describeEachServer } from '../support/mysql.js';
import { describePostgresql } from '../support/postgresql.js';
import { startProxy } from '../support/proxy.js';
import { sampleMysqlRepeats } from '../support/sweep.js';

const ROUND_TRIP_MS = 20;
const BATCH_BYTES = 1 << 20;
// About twelve batches.
const ROWS = 12_000;
const COLUMNS = 'id int primary key, tag varchar(20), body text';
const VALUES = `select n, concat('t', n), repeat(md5(concat('', n)), 31) from ${sequence(ROWS)}`;
const LOAD_DATA = 'useBulkStmts=false';
const INSERT = 'useBulkStmts=false&allowLoadLocalInfile=false';

/** The plugin's keys for a far route to `server`, and the text that has been sent on it. */
async function farFrom(server, urlOptions, through = server) {
  const chunks = [];
  const proxy = await openFarProxy(through, ROUND_TRIP_MS, (chunk) => chunks.push(chunk));
  onTestFinished(proxy.close);
  const keys = throughProxy(server, proxy);
  if (urlOptions) keys.urlOptions += `&${urlOptions}`;
  return { keys, sent: () => Buffer.concat(chunks).toString('latin1') };
}

async function missingIds(db) {
  // MariaDB would take seconds to join a table that has no key.
  const rowsOf = (table) => `select id, tag, md5(body) from ${table}`;
  const rows = await db.query(`${rowsOf('src')} except ${rowsOf('dst')} order by 1`);
  return rows.map(([id]) => Number(id));
}

function defineTests(server, methods) {
  const isMysql = server.flavor !== 'postgresql';
  const cases = methods.flatMap(([name, urlOptions]) =>
    [true, false].map((keepsCheckpoints) => [name, keepsCheckpoints, urlOptions]),
  );

  test.each(cases)(
    'bad rows among batches that are under way cost no other row: %s, checkpoints %s',
    async (_, keepsCheckpoints, urlOptions) => {
      const [db, far] = [await server.database(), await farFrom(server, urlOptions)];
      await tables(db, COLUMNS, VALUES, COLUMNS.replace('20', '8'));
      await db.run(
        "update src set tag = 'far too long' where id = 7500",
        "insert into dst values (4400, '', '')",
      );
      const setting = { errorLimit: { record: 2 }, ...(!keepsCheckpoints && { resume: false }) };
      const { report } = await copied(db, { write: far.keys, setting });
      expect(report).toMatchObject({ recordsWritten: ROWS - 2, recordsDirty: 2 });
      expect([await count(db), await missingIds(db)]).toEqual([ROWS - 1, [4400, 7500]]);
      expect(far.sent()).toMatch(isMysql ? /ROLLBACK TO datax_flight_/ : /ROLLBACK TO datax_rows/);
      expect(warnings({ report })).not.toContain('Trying again');
    },
  );

  test.each([true, false])(
    'a connection that is lost under batches repeats none: checkpoints %s',
    async (keepsCheckpoints) => {
      const [db, proxy] = [await server.database(), await startProxy(server)];
      const far = await farFrom(server, undefined, proxy);
      await tables(db, COLUMNS, VALUES, COLUMNS.replace(' primary key', ''));
      proxy.drop({ afterBytes: 5_500_000, direction: 'toServer' });
      const result = await copied(db, {
        write: far.keys,
        setting: keepsCheckpoints ? {} : { resume: false },
      });
      expect(result.output).toContain('Trying again');
      expect([result.report.recordsWritten, await count(db), await missingIds(db)]).toEqual([ROWS, ROWS, []]);
    },
  );

  test('a job that is stopped during the commit of several batches counts them all', async () => {
    const [db, stopper] = [await server.database(), new AbortController()];
    let uncommitted = 0;
    const proxy = await openFarProxy(server, 5 * ROUND_TRIP_MS, (chunk) => {
      uncommitted += chunk.length;
      if (!chunk.includes('COMMIT')) return;
      if (uncommitted > 1.5 * BATCH_BYTES) stopper.abort();
      uncommitted = 0;
    });
    onTestFinished(proxy.close);
    await tables(db, COLUMNS, VALUES);
    const content = copyJob(db, { write: throughProxy(server, proxy), setting: { resume: false } });
    const report = await runJob(content, { signal: stopper.signal });
    expect([stopper.signal.aborted, report.recordsWritten]).toEqual([true, await count(db)]);
    expect(report.recordsRead).toBeGreaterThanOrEqual(report.recordsWritten);
  });

  test('a killed run resumes with each row once', async () => {
    const [db, far] = [await server.database(), await farFrom(server)];
    await tables(db, COLUMNS, VALUES, COLUMNS.replace(' primary key', ''));
    const content = copyJob(db, {
      read: { ...far.keys, splitPk: 'id', splitFactor: 2 },
      write: far.keys,
      channel: 2,
      setting: { resume: true },
    });
    const run = startDatax(content);
    await eventually(async () => expect(await count(db)).toBeGreaterThan(0), 5);
    const wasRunning = await kill(run);
    if (wasRunning) expectExit(await runDatax(content));
    expect([await count(db), await missingIds(db)]).toEqual([ROWS, []]);
  });

  test('many tables are described, created and copied together', async () => {
    const [from, to, far] = [await server.database(), await server.database(), await farFrom(server)];
    const names = Array.from({ length: 12 }, (_, index) => `t${index}`);
    for (const [index, name] of names.entries())
      await from.run(
        `create table ${name} (id int primary key, c${index} text)`,
        `insert into ${name} values (${index}, '${name}')`,
      );
    await to.run('create table t3 (id int primary key, c3 text)', "insert into t3 values (99, 'old')");
    await copied(from, {
      to,
      read: { ...far.keys, table: 't*' },
      write: { ...far.keys, table: '@table', createTable: true, preSql: ['truncate @table'] },
      channel: 2,
    });
    for (const [index, name] of names.entries())
      expect(await to.query(`select id, c${index} from ${name}`)).toEqual([[String(index), name]]);
  });

  test('of several tables that do not fit, the first is named', async () => {
    const [from, to, far] = [await server.database(), await server.database(), await farFrom(server)];
    for (const name of ['t0', 't1', 't2']) await from.run(`create table ${name} (id int)`);
    await to.run('create table t0 (id int)');
    const { code, stderr } = await runDatax(
      copyJob(from, { to, read: { ...far.keys, table: 't*' }, write: { ...far.keys, table: '@table' } }),
    );
    expect([code, stderr]).toEqual([1, expect.stringMatching(/t1['"] does(n't| not) exist/)]);
  });
}

describeEachServer('a far server', (server) => {
  sampleMysqlRepeats(server);
  const bulk = server.flavor === 'mariadb' ? [['bulk statements', '']] : [];
  defineTests(server, [...bulk, ['LOAD DATA', LOAD_DATA], ['INSERT', INSERT]]);

  test('disablePipeline sends one statement at a time', async () => {
    const [db, far] = [await server.database(), await farFrom(server, 'disablePipeline=true')];
    await tables(db, COLUMNS, VALUES);
    await copied(db, { write: far.keys });
    expect([await missingIds(db), far.sent().includes('datax_flight')]).toEqual([[], false]);
  });

  test('a column that becomes a TIMESTAMP after planning is still read as one', async () => {
    const [db, far] = [await server.database(), await farFrom(server)];
    const noon = "'2024-01-01 12:00:00'";
    await db.run(
      'create table a (v datetime)',
      `insert into a values (${noon})`,
      'create table c_a (v timestamp null)',
    );
    // With @table, preSql runs once the source is split.
    const preSql = ['alter table a modify v timestamp null'];
    await copied(db, {
      read: { ...far.keys, table: 'a' },
      write: { table: 'c_@table', preSql },
      common: { column: { timeZone: 'GMT+8' } },
    });
    expect(await db.query('select * from c_a')).toEqual(await db.query('select * from a'));
  });
});

describePostgresql('a far server (PostgreSQL)', (server) => {
  defineTests({ ...server, flavor: 'postgresql' }, [['COPY', '']]);
});
