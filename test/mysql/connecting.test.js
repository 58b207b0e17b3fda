import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { job, runDatax } from '../support/datax.js';
import { createDatabase, describeEachServer } from '../support/mysql.js';
import { startProxy } from '../support/proxy.js';
import { startServer } from '../support/servers/start.js';
import { copied, copy, count, printed, sequence, tables, warnings } from '../support/copy.js';
import { sampledOn } from '../support/sweep.js';

const CIPHER = "show session status like 'Ssl_cipher'";

describeEachServer('connecting', (server) => {
  test('the first alternative that connects is used', async () => {
    const db = await server.database();
    await tables(db, 'v int', '(1)');
    const silent = await startProxy(server);
    await silent.stall();
    const dead = db.url.replace(`:${server.port}`, `:${silent.port}`);
    const hosts = `${db.url.replace('//', `//127.0.0.1:${silent.port},`)}?connectTimeout=300`;
    const result = await copied(db, {
      read: {
        connection: [
          {
            table: ['src'],
            jdbcUrl: [`${dead}?connectTimeout=300`, 'jdbc:mysql://127.0.0.1:bad_port/x', db.url],
          },
        ],
      },
      write: { connection: [{ table: ['dst'], jdbcUrl: hosts }] },
    });
    expect([await count(db), result.report.warnings.length]).toEqual([1, 3]);
  });

  test('an option we cannot honour warns, and one about security fails', async () => {
    const db = await server.database();
    await tables(db, 'v int', '(1)');
    expect(warnings(await copied(db, { read: { urlOptions: 'autoReconnect=true' } }))).toContain(
      'autoReconnect is not supported',
    );
    expect((await copy(db, { read: { urlOptions: 'socksProxyHost=a' } })).stderr).toContain(
      'socksProxyHost concerns security',
    );
  });

  test('options that set up the session are honoured', async () => {
    const db = await server.database();
    const isolation = server.flavor === 'mysql' ? 'transaction_isolation' : 'tx_isolation';
    const urlOptions =
      "connectionTimeZone=GMT%2B8&forceConnectionTimeZoneToSession=true&transactionIsolation=READ-COMMITTED&initSql=SET @tenant='a'";
    const querySql = `select @@time_zone, @@${isolation}, concat(@tenant)`;
    expect(await printed(db, { querySql, urlOptions })).toEqual(['+08:00\tREAD-COMMITTED\ta']);
  });

  // Of the shared servers, only MariaDB has no TLS.
  if (server.flavor !== 'mariadb') return;
  test('a URL that asks for TLS never connects without it', async () => {
    const db = await server.database();
    for (const urlOptions of ['useSSL=true', 'sslMode=REQUIRED']) {
      expect((await copy(db, { read: { urlOptions } })).stderr).toContain(
        'asks for TLS, but the server has none',
      );
    }
  });
});

// These change what the whole server does, so they get one of their own.
describeEachServer('a server with TLS and no local_infile', ({ flavor }) => {
  let folder, server;
  const file = (name) => join(folder, name);
  const openssl = (command) => execFileSync('openssl', command.split(' '), { cwd: folder, stdio: 'pipe' });

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'datax-tls-'));
    const request = 'req -x509 -newkey rsa:2048 -nodes -days 2';
    const signed = '-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE';
    openssl(`${request} -subj /CN=ca -keyout ca.key -out ca.pem`);
    openssl(`${request} -subj /CN=other -keyout other.key -out other.pem`);
    openssl(
      `${request} -subj /CN=server -keyout server.key -out server.pem ${signed} -addext subjectAltName=IP:127.0.0.1`,
    );
    openssl(`${request} -subj /CN=client -keyout client.key -out client.pem ${signed}`);
    openssl('pkcs12 -export -in client.pem -inkey client.key -out client.p12 -passout pass:Store-9915');
    const tls = [
      `--ssl-ca=${file('ca.pem')}`,
      `--ssl-cert=${file('server.pem')}`,
      `--ssl-key=${file('server.key')}`,
    ];
    server = await startServer(flavor, {
      args: [...tls, '--local-infile=0', '--net-write-timeout=1', '--performance-schema=OFF'],
    });
  });

  afterAll(async () => {
    await server?.stop();
    rmSync(folder, { recursive: true });
  });

  async function connect(urlOptions, { host = '127.0.0.1', env, ...read } = {}) {
    const db = await createDatabase(server);
    const reader = db.reader({ querySql: CIPHER, urlOptions, ...read });
    const [connection] = reader.parameter.connection;
    connection.jdbcUrl = connection.jdbcUrl[0].replace('127.0.0.1', host);
    const { stdout, stderr } = await runDatax(job({ reader, writer: { name: 'streamwriter' } }), {
      args: ['--quiet'],
      env,
    });
    return stderr || (/Ssl_cipher\t\S/.test(stdout) ? 'encrypted' : 'plain');
  }

  test.each([
    ['', /^encrypted/],
    ['useSSL=false&allowPublicKeyRetrieval=true', /^plain/],
    ['useSSL=true&requireSSL=true&verifyServerCertificate=false&enabledTLSProtocols=TLSv1.2', /^encrypted/],
    ['useSSL=true', /TLS failed.*sslMode=REQUIRED/],
    ['useSSL=true&trustCertificateKeyStoreUrl=file:FOLDER/ca.pem', /^encrypted/],
    ['sslMode=VERIFY_CA', /TLS failed/],
    ['sslMode=VERIFY_CA&trustCertificateKeyStoreUrl=file:FOLDER/other.pem', /TLS failed/],
    ['sslMode=VERIFY_IDENTITY&trustCertificateKeyStoreUrl=file://FOLDER/ca.pem', /^encrypted/],
    ['verifyServerCertificate=true&serverSslCert=FOLDER/ca.pem', /^encrypted/],
    ['sslMode=VERIFY_CA&trustCertificateKeyStoreUrl=file:FOLDER/client.p12', /must name a PEM file/],
  ])('the URL options "%s" give %s', async (options, outcome) => {
    expect(await connect(options.replace('FOLDER', folder))).toMatch(outcome);
  });

  test("only VERIFY_IDENTITY checks the host's name", async () => {
    const trust = `serverSslCert=${file('ca.pem')}`;
    expect(await connect(`sslMode=VERIFY_CA&${trust}`, { host: 'localhost' })).toBe('encrypted');
    expect(await connect(`sslMode=verify-full&${trust}`, { host: 'localhost' })).toMatch(
      /TLS failed: Hostname/,
    );
  });

  test('under the public authorities, the name of the host is always checked', async () => {
    const env = { NODE_EXTRA_CA_CERTS: file('ca.pem'), NODE_TLS_REJECT_UNAUTHORIZED: '0' };
    expect(await connect('useSSL=true', { env })).not.toMatch(/TLS failed/);
    expect(await connect('sslMode=VERIFY_CA', { env, host: 'localhost' })).toMatch(/TLS failed: Hostname/);
  });

  test('a writer passes over a read-only host, even with an account that could write there', async () => {
    const db = await createDatabase(server);
    await tables(db, 'v int', '(1)');
    await db.run('set global read_only = 1');
    onTestFinished(() => db.run('set global read_only = 0'));
    const jdbcUrl = db.url.replace('//', `//localhost:${server.port},`);
    const write = { username: 'root', password: '', connection: [{ table: ['dst'], jdbcUrl }] };
    expect([(await copy(db, { write })).stderr, await count(db)]).toEqual([
      expect.stringContaining('it is read-only'),
      0,
    ]);
  });

  test('a client certificate is presented', async () => {
    const db = await createDatabase(server);
    await db.run(
      `create user certified identified by '${server.password}' require x509`,
      'grant select on *.* to certified',
    );
    const store = `clientCertificateKeyStoreUrl=file:${file('client.p12')}&clientCertificateKeyStorePassword=Store-9915`;
    expect(await connect('', { username: 'certified' })).toContain('Access denied');
    expect(await connect(store, { username: 'certified' })).toBe('encrypted');
  });

  test('rows go by INSERT, and outlast a net_write_timeout shorter than the writer is locked out', async () => {
    sampledOn({ flavor }, 'mysql');
    const db = await createDatabase(server);
    await tables(db, 'id int primary key, v text', `select n, repeat(md5(n), 32) from ${sequence(30000)}`);
    const blocker = await db.connect();
    await blocker.run('begin', "insert into dst values (2000, '')");
    const running = copied(db);
    await vi.waitUntil(async () => (await count(db)) > 0, { timeout: 120_000 });
    await sleep(4000);
    await blocker.run('rollback');
    expect((await running).stdout).toContain(
      flavor === 'mariadb' ? 'with bulk statements' : 'multi-row INSERT, since local_infile is off',
    );
    expect(await count(db)).toBe(30000);
  });

  test('checkSlave passes over a read-only server that is not replicating', async () => {
    const db = await createDatabase(server);
    expect(await printed(db, { querySql: 'select 1', checkSlave: true })).toEqual(['1']);
    await db.run(
      "grant replication client on *.* to datax@'%'",
      ...(flavor === 'mariadb' ? ["grant slave monitor on *.* to datax@'%'"] : []),
    );
    await db.run('set global read_only = 1');
    onTestFinished(() => db.run('set global read_only = 0'));
    expect(await connect('', { checkSlave: true })).toContain('replication is not running');
  });
});
