import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { column, copied, copy, count, printed, tables } from '../support/copy.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';
import { createPostgresqlDatabase, describePostgresql } from '../support/postgresql.js';
import { startServer } from '../support/servers/start.js';
import { connectAsPostgres } from '../support/postgresql-connection.js';

describePostgresql('connecting to PostgreSQL', (server) => {
  test('targetServerType chooses among the hosts', async () => {
    const db = await server.database();
    await tables(db, 'v text', "('primary')");
    // A standby differs from other servers only in being read-only.
    const standby = await startServer('postgresql', { args: ['--fsync=off'] });
    onTestFinished(standby.stop);
    const admin = await connectAsPostgres(standby.port);
    await admin.run(`create database ${db.name}`).finally(admin.close);
    const stale = await connectAsPostgres(standby.port, db.name);
    await stale
      .run("create table src as select 'standby' v", 'grant select on src to public')
      .then(() => stale.run(`alter database ${db.name} set default_transaction_read_only = on`))
      .finally(stale.close);

    const urlOf = (servers, type) =>
      `jdbc:postgresql://${servers.map(({ port }) => `127.0.0.1:${port}`)}/${db.name}?targetServerType=${type}`;
    const reading = (servers, type) => ({
      table: 'src',
      connection: [{ table: ['src'], jdbcUrl: [urlOf(servers, type)] }],
    });
    for (const [servers, type, expected] of [
      [[standby, server], 'primary', 'primary'],
      [[standby, server], 'preferPrimary', 'primary'],
      [[server, standby], 'slave', 'standby'],
      [[server], 'preferSecondary', 'primary'],
    ])
      expect(await printed(db, reading(servers, type)), type).toEqual([expected]);
    expect((await copy(db, { read: reading([standby], 'primary') })).stderr).toContain('asks for a primary');
    await copied(db, {
      write: { connection: [{ table: ['dst'], jdbcUrl: urlOf([standby, server], 'master') }] },
    });
    expect(await count(db)).toBe(1);
  });

  test('no PG variable of the environment reaches the job', async () => {
    const db = await server.database();
    await tables(db, 'v text', "('é')");
    await db.run('create schema o', "create table o.src as select 'other' v", 'create table o.dst (v text)');
    const env = {
      ...{ PGOPTIONS: '-c search_path=o', PGREPLICATION: 'database', PGBINARY: '1' },
      ...{ PGCLIENT_ENCODING: 'latin1', PGCLIENTENCODING: 'latin1', PGSSLNEGOTIATION: 'direct' },
    };
    await copied(db, { env });
    expect([await column(db, 'table dst'), await count(db, 'o.dst')]).toEqual([['é'], 0]);
  });

  test('readOnly is honoured, and options that would be missed are refused together and offline', async () => {
    const db = await server.database();
    await tables(db, 'v int', '(1)');
    const urlOptions = 'readOnly=true';
    expect((await copy(db, { read: { urlOptions }, write: { urlOptions } })).stderr).toContain(
      'read-only transaction',
    );

    const file = join(tempDir(), 'job.json');
    const reader = db.reader({ table: 'src', urlOptions: 'PGHOST=b&search_path=o&loggerLevel=OFF' });
    writeFileSync(file, JSON.stringify(job({ reader, writer: { name: 'streamwriter' } })));
    const { code, output } = await runCommand(['check', '--offline', file]);
    expect([code, output]).toEqual([1, expect.stringMatching(/PGHOST decides where.*Use currentSchema/)]);
  });

  test('a certificate must name the address in the URL, unless the URL names its authority', async () => {
    const own = await startServer('postgresql', { args: ['--fsync=off'] });
    onTestFinished(own.stop);
    const db = await createPostgresqlDatabase(own);
    const [certificate, key] = ['server.crt', 'server.key'].map((name) => join(own.dataDir, name));
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost';
    execFileSync('openssl', [...request.split(' '), '-out', certificate, '-keyout', key], {
      stdio: 'ignore',
    });
    chownSync(key, statSync(own.dataDir).uid, statSync(own.dataDir).gid);
    chmodSync(key, 0o600);
    await db.run('reset role', 'alter system set ssl = on', 'select pg_reload_conf()');
    await vi.waitUntil(async () => (await column(db, 'show ssl'))[0] === 'on', { timeout: 60_000 });
    const connect = async (host, options) => {
      const jdbcUrl = [`${db.url.replace('127.0.0.1', host)}?${options}`];
      const reader = db.reader({ connection: [{ querySql: ['select 1'], jdbcUrl }] });
      const env = { NODE_EXTRA_CA_CERTS: certificate };
      return (await runDatax(job({ reader, writer: { name: 'streamwriter' } }), { env })).stderr;
    };
    expect(await connect('127.0.0.1', 'sslmode=verify-ca')).toContain('does not match');
    expect(await connect('127.0.0.1', `ssl=true&sslrootcert=${certificate}`)).toContain('does not match');
    expect(await connect('127.0.0.1', `sslmode=verify-ca&sslrootcert=${certificate}`)).toBe('');
    expect(await connect('localhost', 'sslmode=verify-ca')).toBe('');
  });

  test.each(['America/New_York', 'UTC+8', 'CET-1CEST,M3.5.0,M10.5.0/3'])(
    'a timestamptz has the clock that a session in %s shows, and verifies',
    async (zone) => {
      const db = await server.database();
      const times = ['1960-01-01', '2024-01-01', '2024-07-01'].map((day) => Array(2).fill(`'${day} 20:00'`));
      const session = [`set timezone = '${zone}'`];
      await db.run(...session);
      await tables(
        db,
        'a timestamptz, b timestamp',
        times.map((row) => `(${row})`).join(),
        'a timestamp, b timestamptz',
      );
      await copied(db, {
        read: { session },
        write: { session },
        env: { TZ: 'Asia/Tokyo' },
        setting: { verify: 'checksum' },
      });
      expect(await db.query('table dst')).toEqual(
        await db.query('select a::timestamp, b::timestamptz from src'),
      );
    },
  );

  test("under datax.py a timestamptz has the job's zone, as in DataX", async () => {
    const db = await server.database();
    const read = { querySql: "select '2024-01-01 20:00Z'::timestamptz" };
    expect(await printed(db, read, { env: { DATAX_LAUNCHER: 'datax.py' } })).toEqual(['2024-01-02 04:00:00']);
  });
});
