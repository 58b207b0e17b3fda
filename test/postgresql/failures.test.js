import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { column, count, tables, warnings, withoutCheckpoints } from '../support/copy.js';
import { job, runDatax, startDatax } from '../support/datax.js';
import { createPostgresqlDatabase, describePostgresql } from '../support/postgresql.js';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/servers/start.js';

// These are the failures of a job whose batches commit one by one. test/checkpoint has those under checkpoints.
const { copied, copy, copyJob } = withoutCheckpoints;
const ROWS = 30000;
const HALFWAY = { afterBytes: ROWS * 500 };
const postSql = ['create table finished (v int)'];

const until = (condition) => vi.waitUntil(condition, { timeout: 120_000, interval: 20 });
const finished = async (db) => (await column(db, "select to_regclass('finished')"))[0] !== null;
const sessions = (db, pattern) =>
  column(
    db,
    `select pid from pg_stat_activity where datname = current_database() and usename = 'datax' and query like '${pattern}'`,
  );

describePostgresql('PostgreSQL failures', (server) => {
  /** Rows of 1 KB, more than the channel and the sockets can hold. */
  async function withManyRows(target = 'id int, v text') {
    const db = await server.database();
    await tables(
      db,
      'id int, v text',
      `select n, repeat(md5(n::text), 32) from generate_series(1, ${ROWS}) n`,
      target,
    );
    return db;
  }
  /** The writer waits at row 2000 until the returned connection ends its transaction. */
  async function withBlockedWriter() {
    const db = await withManyRows('id int primary key, v text');
    const blocker = await db.connect();
    await blocker.run('begin', `insert into dst values (2000, 'in the way')`);
    return { db, blocker, blocked: () => until(async () => (await count(db)) > 0) };
  }
  async function expectEachRowOnce(db) {
    expect(await db.query('select count(*), count(distinct id) from dst')).toEqual([[`${ROWS}`, `${ROWS}`]]);
  }

  test('a blocked writer holds the reader back, which does not count against socketTimeout', async () => {
    const { db, blocker, blocked } = await withBlockedWriter();
    const running = copied(db, { read: { urlOptions: 'socketTimeout=3' } });
    await blocked();
    await sleep(5000);
    expect(await sessions(db, 'COPY (%')).toHaveLength(1);
    await blocker.run('rollback');
    await running;
    await expectEachRowOnce(db);
  });

  test("ending the reader's session fails the job, with no postSql", async () => {
    const { db, blocker, blocked } = await withBlockedWriter();
    const running = copy(db, { write: { postSql } });
    await blocked();
    await db.run(`select pg_terminate_backend(${await sessions(db, 'COPY (%')})`);
    await blocker.run('rollback');
    const { code, report } = await running;
    expect([code, report.error.code, await finished(db)]).toEqual([1, 'CONNECTION_LOST', false]);
  });

  test('failover repeats a failed query on a sound session', async () => {
    const db = await server.database();
    await tables(db, 'id bigint');
    await db.run('create sequence calls');
    const core = { container: { task: { failOver: { maxRetryTimes: 2, retryIntervalInMsec: 10 } } } };
    await copied(db, { read: { querySql: "select 1 / (nextval('calls') - 1)" }, core });
    expect(await count(db)).toBe(1);
  });

  test('an error after the first rows fails the job', async () => {
    const db = await withManyRows();
    const { code, stderr } = await copy(db, { read: { column: [`id / (id - ${ROWS})`, 'v'] } });
    expect([code, stderr]).toEqual([1, expect.stringContaining('division by zero')]);
  });

  test.each([
    ['read', 'toClient', 'postgresqlreader'],
    ['write', 'toServer', 'postgresqlwriter'],
  ])('a stalled server on the %s side fails the job, naming it', async (side, direction, plugin) => {
    const [db, proxy] = [await withManyRows(), await startProxy(server)];
    proxy.stall({ ...HALFWAY, direction });
    const { report } = await copy(db, { [side]: { port: proxy.port, urlOptions: 'socketTimeout=3' } });
    expect(report.error).toEqual({ code: 'STALLED', message: expect.stringContaining(plugin) });
  });

  test('without socketTimeout, a dead connection fails the job, and a slow query does not', async () => {
    const [db, proxy] = [await withManyRows(), await startProxy(server)];
    proxy.stall({ ...HALFWAY, direction: 'toClient', existingOnly: true });
    const [dead, slow] = await Promise.all([
      copy(db, { read: { port: proxy.port } }),
      copy(db, { read: { querySql: "select 1, 'late' from pg_sleep(13)" } }),
    ]);
    expect([dead.report.error?.code, slow.code]).toEqual(['STALLED', 0]);
  });

  test("the writer's connection, dropped before a commit, is replaced and no row repeats", async () => {
    const [db, proxy] = [await withManyRows(), await startProxy(server)];
    proxy.drop({ ...HALFWAY, direction: 'toServer' });
    expect(warnings(await copied(db, { write: { port: proxy.port } }))).toContain('Trying again');
    await expectEachRowOnce(db);
  });

  test('a lost COMMIT reply fails the job rather than repeat its rows', async () => {
    const [db, proxy] = [await withManyRows(), await startProxy(server)];
    proxy.drop({ afterClientSends: /COMMIT/ });
    expect((await copy(db, { write: { port: proxy.port } })).stderr).toContain('they are not sent again');
    const [[all, distinct]] = await db.query('select count(*), count(distinct id) from dst');
    expect(all).toBe(distinct);
  });

  test('SIGTERM stops a blocked job, and leaves no session behind', async () => {
    const { db, blocked } = await withBlockedWriter();
    const running = startDatax(copyJob(db, { write: { postSql } }));
    await blocked();
    running.child.kill('SIGTERM');
    const { code, report } = await running.finished;
    expect([code, report.recordsWritten, await finished(db)]).toEqual([143, await count(db), false]);
    await until(async () => (await sessions(db, '%')).length === 0);
  });

  test('each sslmode does what it says', async () => {
    const own = await startServer('postgresql', { args: ['--fsync=off'] });
    onTestFinished(own.stop);
    const db = await createPostgresqlDatabase(own);
    const usesTls = async (urlOptions) => {
      const reader = db.reader({
        querySql: 'select ssl from pg_stat_ssl where pid = pg_backend_pid()',
        urlOptions,
      });
      const { stdout, stderr } = await runDatax(job({ reader, writer: { name: 'streamwriter' } }), {
        args: ['-q'],
      });
      return stdout.trim() || stderr;
    };
    expect([await usesTls(''), await usesTls('sslmode=require')]).toEqual([
      'false',
      expect.stringContaining('has none'),
    ]);

    const [certificate, key] = ['server.crt', 'server.key'].map((name) => join(own.dataDir, name));
    const request = 'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=elsewhere'.split(' ');
    execFileSync('openssl', [...request, '-out', certificate, '-keyout', key], { stdio: 'ignore' });
    chownSync(key, statSync(own.dataDir).uid, statSync(own.dataDir).gid);
    chmodSync(key, 0o600);
    await db.run('reset role', 'alter system set ssl = on', 'select pg_reload_conf()');
    await until(async () => (await usesTls('')) === 'true');

    const trusted = `sslrootcert=${certificate}`;
    const outcomes = {
      'sslmode=disable': 'false',
      'sslmode=require': 'true',
      'ssl=true': 'self-signed certificate',
      'ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory': 'true',
      [`sslmode=verify-ca&${trusted}`]: 'true',
      [`sslmode=verify-full&${trusted}`]: "does not match certificate's altnames",
      'useSSL=true': 'self-signed certificate',
      'sslmode=verify-ca': 'sslrootcert=ca.pem, or do without',
      'sslmode=require&sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory': 'self-signed certificate',
      'gssEncMode=disable': 'true',
      'gssEncMode=require': 'concerns security',
    };
    for (const [options, outcome] of Object.entries(outcomes))
      expect(await usesTls(options), options).toMatch(
        outcome.includes(' ') ? outcome : new RegExp(`^${outcome}$`),
      );
  });
});
