import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { startDatax } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';
import { startProxy } from '../support/proxy.js';
import { column, count, sequence, tables, warnings, withoutCheckpoints } from '../support/copy.js';
import { sampledOn } from '../support/sweep.js';

// These are the failures of a job whose batches commit one by one. test/checkpoint has those under checkpoints.
const { copied, copy, copyJob } = withoutCheckpoints;
const ROWS = 30000;
const PLAIN = 'useSSL=false&allowPublicKeyRetrieval=true';
const HALFWAY = { afterBytes: ROWS * 500 };
const FAILOVER = { container: { task: { failOver: { maxRetryTimes: 3, retryIntervalInMsec: 10 } } } };
const postSql = ['create table finished (v int)'];

const until = (condition) => vi.waitUntil(condition, { timeout: 120_000, interval: 20 });
const finished = async (db) => (await db.query("show tables like 'finished'")).length > 0;
const sessions = (db, pattern) =>
  column(
    db,
    `select id from information_schema.processlist where db = database() and user = 'datax' and info like '${pattern}'`,
  );

describeEachServer('failures', (server) => {
  /** Rows of 1 KB, more than the channel and the sockets can hold. */
  async function withManyRows(target = 'id int, v text', rows = ROWS) {
    const db = await server.database();
    await tables(
      db,
      'id int primary key, v text',
      `select n, repeat(md5(n), 32) from ${sequence(rows)}`,
      target,
    );
    return db;
  }
  const withOneRow = () => withManyRows(undefined, 1);

  async function expectEachRowOnce(db) {
    expect(await db.query('select count(*), count(distinct id) from dst')).toEqual([[`${ROWS}`, `${ROWS}`]]);
  }
  /** Holds back the row with this id, and with it the writer, until the returned connection ends its transaction. */
  async function blockRow(db, id) {
    const blocker = await db.connect();
    await blocker.run('begin', `insert into dst values (${id}, 'in the way')`);
    return blocker;
  }
  const KEYED = 'id int primary key, v text';

  test('time spent waiting for the writer does not count against socketTimeout', async () => {
    sampledOn(server, 'mariadb');
    const db = await withManyRows(KEYED);
    const blocker = await blockRow(db, 2000);
    const running = copied(db, { read: { urlOptions: 'socketTimeout=3000' } });
    await until(async () => (await count(db)) > 0);
    await sleep(5000);
    expect(await sessions(db, 'SELECT%src%')).toHaveLength(1);
    await blocker.run('rollback');
    await running;
    await expectEachRowOnce(db);
  });

  test("killing the reader's connection fails the job, with no postSql", async () => {
    sampledOn(server, 'mysql');
    const db = await withManyRows(KEYED);
    const blocker = await blockRow(db, 2000);
    const running = copy(db, { write: { postSql } });
    await until(async () => (await count(db)) > 0);
    await db.run(`kill ${(await sessions(db, 'SELECT%src%'))[0]}`);
    await blocker.run('rollback');
    const { code, stderr, report } = await running;
    expect([code, stderr, await finished(db)]).toEqual([
      1,
      expect.stringMatching(/mysqlreader.*(was lost|interrupted)/),
      false,
    ]);
    expect(report.recordsWritten).toBe(await count(db));
  });

  test('an error after the first rows fails the job', async () => {
    sampledOn(server, 'mariadb');
    const db = await withManyRows();
    const { code, stderr } = await copy(db, {
      read: { column: ['id', 'if(id < 9000, v, (select v from src))'] },
    });
    expect([code, stderr]).toEqual([1, expect.stringContaining('Subquery returns more than 1 row')]);
  });

  test.each([
    ['read', 'toClient', 'mysqlreader', 'mysql'],
    ['write', 'toServer', 'mysqlwriter', 'mariadb'],
  ])(
    'with socketTimeout, a stall on the %s side fails the job and names it',
    async (side, direction, plugin, sample) => {
      sampledOn(server, sample);
      const db = await withManyRows();
      const proxy = await startProxy(server);
      proxy.stall({ ...HALFWAY, direction });
      const { code, stderr } = await copy(db, {
        [side]: { port: proxy.port, urlOptions: 'socketTimeout=3000' },
      });
      expect([code, stderr]).toEqual([
        1,
        expect.stringMatching(`STALLED. ${plugin}.*${proxy.port} has stalled.*socketTimeout`),
      ]);
    },
  );

  test('without socketTimeout, a dead connection or server fails the job, and a slow query does not', async () => {
    sampledOn(server, 'mariadb');
    const db = await withManyRows();
    const [deadLink, deadServer] = [await startProxy(server), await startProxy(server)];
    deadLink.stall({ ...HALFWAY, direction: 'toClient', existingOnly: true });
    deadServer.stall({ ...HALFWAY, direction: 'toClient' });
    const [link, whole, slow] = await Promise.all([
      copy(db, { read: { port: deadLink.port } }),
      copy(db, { read: { port: deadServer.port, urlOptions: 'connectTimeout=1000' } }),
      copy(db, { read: { querySql: 'select sleep(13), 1' } }),
    ]);
    expect(link.stderr).toMatch(/STALLED.*not working on our statement/);
    expect(whole.stderr).toMatch(/STALLED.*does not answer a second connection/);
    expect([link.code, whole.code, slow.code]).toEqual([1, 1, 0]);
  });

  test('a server that never greets fails at connectTimeout', async () => {
    const db = await withOneRow();
    const proxy = await startProxy(server);
    await proxy.stall();
    const { stderr } = await copy(db, { write: { port: proxy.port, urlOptions: 'connectTimeout=300' } });
    expect(stderr).toMatch(/CONNECT.*mysqlwriter.*no answer within 300 ms/);
  });

  test("the writer's connection, dropped before a commit, is replaced and no row repeats", async () => {
    sampledOn(server, 'mysql');
    const db = await withManyRows();
    const proxy = await startProxy(server);
    proxy.drop({ ...HALFWAY, direction: 'toServer' });
    expect(warnings(await copied(db, { write: { port: proxy.port } }))).toMatch(/Trying again.*was lost/);
    await expectEachRowOnce(db);
  });

  // MariaDB 10.11.5 does this if a trigger writes, and shows triggers only to accounts that may create them.
  test.runIf(server.flavor === 'mariadb').each(['insert ignore', 'replace', 'update'])(
    'no row is lost if a bulk statement ends early without an error (%s)',
    async (writeMode) => {
      const db = await server.database();
      await tables(db, 'id int primary key', '(1), (2), (3)');
      await db.run('insert into dst values (1)');
      const ROW_BYTES = 9;
      let cuts = 0;
      const proxy = await startProxy(server, (chunk, direction) => {
        if (direction !== 'toServer' || chunk[3] !== 0 || chunk[4] !== 0xfa) return chunk;
        cuts++;
        chunk[0] -= ROW_BYTES;
        return chunk.subarray(0, -ROW_BYTES);
      });
      await copied(db, { write: { writeMode, port: proxy.port, urlOptions: PLAIN } });
      expect(await column(db, 'select id from dst order by id')).toEqual(['1', '2', '3']);
      expect(cuts).toBe(1);
    },
  );

  test('a lost COMMIT reply fails the job rather than repeat its rows', async () => {
    const db = await withOneRow();
    const proxy = await startProxy(server);
    proxy.drop({ afterClientSends: /COMMIT/ });
    const { code, stderr } = await copy(db, {
      write: { port: proxy.port, urlOptions: PLAIN },
      core: FAILOVER,
    });
    expect([code, stderr]).toEqual([1, expect.stringContaining('further rows may be in the table')]);
    expect(await db.query('select count(*) - count(distinct id) from dst')).toEqual([['0']]);
  });

  test('failover repeats a task only where a unique key makes that harmless', async () => {
    sampledOn(server, 'mariadb');
    const run = async (db) => {
      const proxy = await startProxy(server);
      proxy.drop({ ...HALFWAY, direction: 'toClient' });
      return copy(db, { read: { port: proxy.port }, write: { writeMode: 'replace' }, core: FAILOVER });
    };
    const keyed = await withManyRows(KEYED);
    expect((await run(keyed)).report).toMatchObject({
      status: 'succeeded',
      recordsWritten: ROWS,
      tasks: [{ attempts: 2 }],
    });
    await expectEachRowOnce(keyed);

    const keyless = await run(await withManyRows());
    expect([keyless.code, warnings(keyless)]).toEqual([
      1,
      expect.stringContaining('might write its rows twice'),
    ]);
  });

  test('a deadlock or lock wait timeout is retried, and no row is dirty', async () => {
    const db = await withManyRows(KEYED);
    const blocker = await blockRow(db, 500);
    const running = startDatax(copyJob(db, { write: { session: ['set innodb_lock_wait_timeout = 1'] } }));
    await running.waitFor(/Trying again: Lock wait timeout/);
    // The blocker has written more by now, so the server picks the job's transaction as the victim.
    await blocker.run(`insert into dst select n + ${ROWS}, '' from ${sequence(5000)}`);
    const deadlock = running.waitFor(/Trying again: Deadlock/);
    await until(async () => (await sessions(db, '%INTO %`dst`%')).length > 0);
    await sleep(300);
    await blocker.run("insert into dst values (1, 'in the way')", 'rollback');
    await deadlock;
    expect((await running.finished).report).toMatchObject({ status: 'succeeded', recordsDirty: 0 });
    await expectEachRowOnce(db);
  });

  test('SIGTERM stops a blocked job, and leaves no session working and no postSql', async () => {
    sampledOn(server, 'mysql');
    const db = await withManyRows(KEYED);
    await blockRow(db, 5000);
    const running = startDatax(copyJob(db, { write: { postSql } }));
    await until(async () => (await count(db)) > 3000);
    running.child.kill('SIGTERM');
    const { code, report } = await running.finished;
    expect([code, report.error.code, report.recordsWritten, await finished(db)]).toEqual([
      143,
      'INTERRUPTED',
      await count(db),
      false,
    ]);
    await until(async () => (await sessions(db, '%')).length === 0);
  });

  test('SIGINT ends a running preSql on the server too', async () => {
    const db = await withOneRow();
    const running = startDatax(copyJob(db, { write: { preSql: ['insert into dst select sleep(50), 1'] } }));
    await until(async () => (await sessions(db, '%sleep%')).length > 0);
    running.child.kill('SIGINT');
    expect((await running.finished).code).toBe(130);
    await until(async () => (await sessions(db, '%')).length === 0);
  });

  test('a server that is not known to be MySQL or MariaDB gets no LOAD DATA', async () => {
    const db = await server.database();
    await tables(db, 'v text', "('a'), ('b'), ('c')");
    const [[version]] = await db.query('select @@version');
    const foreign = '8-TiDB'.padEnd(version.length, '-').slice(0, version.length);
    let sent = '';
    const { port } = await startProxy(server, (chunk, direction) => {
      const text = chunk.toString('latin1');
      if (direction === 'toServer') sent += text;
      // The greeting has the version too, with a NUL after it.
      return direction === 'toServer' || text.includes(`${version}\0`)
        ? chunk
        : Buffer.from(text.replaceAll(version, foreign), 'latin1');
    });
    const { stdout } = await copied(db, { write: { port, urlOptions: `${PLAIN}&useBulkStmts=false` } });
    expect([stdout, sent.includes('LOAD DATA'), await count(db)]).toEqual([
      expect.stringContaining('not known to be MySQL'),
      false,
      3,
    ]);
  });

  test('rows that the server says it has not stored, without a reason, fail the job', async () => {
    const db = await server.database();
    await tables(db, 'v text', "('a'), ('b')");
    let isInserting = false;
    const { port } = await startProxy(server, (chunk, direction) => {
      if (direction === 'toServer') isInserting = /INSERT INTO .* VALUES/.test(chunk.toString('latin1'));
      // The count of affected rows follows the header and the OK byte.
      else if (isInserting) chunk[5] = 0;
      return chunk;
    });
    const urlOptions = `${PLAIN}&useBulkStmts=false&allowLoadLocalInfile=false`;
    const { code, stderr } = await copy(db, { write: { port, urlOptions } });
    expect([code, stderr, await count(db)]).toEqual([1, expect.stringContaining('did not store 2 of 2'), 0]);
  });
});
