import { createCipheriv } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { runJob } from '../../dist/index.js';
import { eventually, expectExit, expectRefused, kill, paced } from '../checkpoint/helpers.js';
import { examples, localized, readText } from '../examples/manual.js';
import { constants, printedBy, PRINTER } from '../examples/running.js';
import { folderWith } from '../files/helpers.js';
import { jobFile } from '../nightly/helpers.js';
import { pluginFiles } from '../plugins/helpers.js';
import { configWith, connectionTo, named } from '../support/config.js';
import { column, count, sequence, tables } from '../support/copy.js';
import { job, runCommand, runDatax, startDatax, tempDir } from '../support/datax.js';
import { createDatabase } from '../support/mysql.js';
import { createPostgresqlDatabase } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';

const { mariadb, postgresql } = inject('servers');
const SECRET = 'Plum-4471-Pear';
const ALL = { table: 'src', column: ['*'] };
const printing = (reader, rest) => job({ reader, writer: PRINTER, ...rest });
const checked = (content, env, args = []) =>
  runCommand(['check', '--offline', jobFile(content), ...args], { env });

/** A config folder whose connection `shop` is a SQLite file in it, with the row 41 in `src`. */
async function shopFolder(url = 'sqlite:shop.db') {
  const env = configWith({ shop: url, unused: { url: '${env:DATAX_UNSET}' } });
  const db = createSqliteDatabase(join(env.DATAX_CONFIG, 'shop.db'));
  await tables(db, 'id integer primary key', '(41)');
  const writer = named('sqlitewriter', 'shop', { ...ALL, table: 'dst' });
  return {
    env,
    db,
    folder: env.DATAX_CONFIG,
    content: job({ reader: named('sqlitereader', 'shop', ALL), writer }),
  };
}

describe.skipIf(!(mariadb && postgresql))('on servers', () => {
  test("the manual's job and copy", async () => {
    const [connections, text] = examples('docs/connections.md', 'json json');
    const [shop, dw] = [await createDatabase(mariadb), await createPostgresqlDatabase(postgresql)];
    await shop.run('create table orders (id int primary key)', 'insert into orders values (1), (2)');
    const address = (db, { username }) => db.url.replace(/^jdbc:\w+:\/\//, `${username}@`);
    const local = connections
      .replace('etl@source:3306/shop', address(shop, mariadb))
      .replace('etl@target:5432/dw', address(dw, postgresql));
    const home = folderWith({
      '.config/datax/connections.json': local,
      '.config/datax/dw.password': `${postgresql.password}\n`,
    });
    const env = { HOME: home, XDG_CONFIG_HOME: undefined, SHOP_PASSWORD: mariadb.password };
    const result = await runDatax(localized(text), { env });
    expect(result.report, result.output).toMatchObject({ status: 'succeeded', warnings: [] });
    expectExit(
      await runCommand(['copy', '@shop', '@dw', '--table', 'orders', '--to-table', 'again'], { env }),
    );
    expect([await count(dw, 'orders'), await count(dw, 'again')]).toEqual([2, 2]);
    const isValid = new Ajv({ strictTypes: false }).compile(JSON.parse(readText('schema/job.schema.json')));
    expect(isValid(JSON.parse(text)) || isValid.errors).toBe(true);
    expect(isValid(printing({ name: 'mysqlreader', parameter: ALL }))).toBe(false);
    expect(isValid(printing(named('ftpreader', 'inbox')))).toBe(true);
  });

  test('a password from a variable needs no escapes in the URL, and shows nowhere', async () => {
    const db = await createPostgresqlDatabase(postgresql);
    const password = 'p/a?s@s%41:#&$x w0rd';
    const user = `odd_${Date.now()}`;
    await db.run('reset role', `create role ${user} login password '${password}'`);
    const url = db.url.replace('jdbc:postgresql://', `postgres://${user}:\${env:PW}@`);
    const env = { ...configWith({ dw: url }), PW: password };
    const reader = (querySql) => named('postgresqlreader', 'dw', { querySql });
    expect(await printedBy(printing(reader('select current_user')), { env })).toBe(`${user}\n`);
    const quoting = reader(`select ('p/a?s@s%41:' || '#&${'${$}'}x w0rd')::int`);
    const { output, report } = await runDatax(printing(quoting), { env, args: ['--loglevel', 'debug'] });
    expect(report.error.message).toContain('"******"');
    expect(output + JSON.stringify(report)).not.toContain(password);
  });

  test('a run resumes under another name, and not on another server', async () => {
    const [first, second] = [await createDatabase(mariadb), await createDatabase(mariadb)];
    const target = await createPostgresqlDatabase(postgresql);
    await tables(first, 'id int primary key', `select n from ${sequence(3000)}`);
    await tables(second, 'id int primary key', '(-1), (1)');
    await target.run('create table dst (id int)');
    const copying = (name, setting) =>
      job({ reader: named('mysqlreader', name, ALL), writer: target.writer({ table: 'dst' }), setting });
    const env = configWith({ shop: connectionTo(first), renamed: connectionTo(first) });
    const started = startDatax(copying('shop', paced(300)), { env });
    await eventually(async () => expect(await count(target)).toBeGreaterThan(0));
    await kill(started);
    const moved = configWith({ shop: connectionTo(second) });
    expect((await runDatax(copying('shop'), { env: moved, args: ['--resume'] })).report.recordsWritten).toBe(
      2,
    );
    expectRefused(await runDatax(copying('renamed'), { env }), 'is unfinished');
    expectExit(await runDatax(copying('renamed'), { env, args: ['--resume'] }));
    expect(await count(target)).toBe(3002);
  });
});

test("an incremental job's mark is not used for another database under the same name", async () => {
  const [first, second] = [await shopFolder(), await shopFolder()];
  await second.db.run('update src set id = 7');
  const reader = named('sqlitereader', 'shop', { ...ALL, incremental: { column: 'id' } });
  const content = job({ reader, writer: first.db.writer({ table: 'dst' }) });
  const withName = { job: { ...content.job, name: basename(first.folder) } };
  expectExit(await runDatax(withName, { env: first.env }));
  expectRefused(await runDatax(withName, { env: second.env }), "differed in the reader's source");
  expect(await column(first.db, 'select id from dst')).toEqual([41n]);
});

describe('the config folder', () => {
  test.each(['sqlite:shop.db', 'jdbc:sqlite:./shop.db?busy_timeout=9000', 'jdbc:sqlite:file:shop.db'])(
    '%s lies in it',
    async (url) => {
      const { env, db, content } = await shopFolder(url);
      const cwd = tempDir();
      expectExit(await runDatax(content, { env, cwd }));
      expect([await count(db), existsSync(join(cwd, 'shop.db'))]).toEqual([1, false]);
    },
  );

  test('~/ is the home folder, in a URL and in ${file:}', async () => {
    const { env, db, folder, content } = await shopFolder({
      url: 'sqlite:~/shop.db',
      password: '${file:~/connections.json}',
    });
    expectExit(await runDatax(content, { env: { ...env, HOME: folder } }));
    expect(await count(db)).toBe(1);
  });

  test('each command that loads a job takes --config, and so does runJob', async () => {
    const { folder, content } = await shopFolder();
    expect((await runJob(content, { config: folder })).recordsWritten).toBe(1);
    const outputs = { check: '1 ok', preview: '41', verify: 'succeeded', status: 'has finished' };
    const env = configWith({});
    for (const [command, output] of Object.entries(outputs)) {
      const args = [command, jobFile(content), '--config', join(folder, 'connections.json')];
      expect((await runCommand(args, { env })).output).toContain(output);
    }
    expectRefused(await runDatax(content, { args: ['--config', join(folder, 'no')] }), 'does not exist');
    expectRefused(await runCommand(['status', jobFile(content)], { env }), 'It has: none');
  });

  test('a job from a URL gets its connections only if it is trusted', async () => {
    const { env, db, folder, content } = await shopFolder();
    const server = createServer((_, response) => response.end(JSON.stringify(content))).listen(
      0,
      '127.0.0.1',
    );
    onTestFinished(() => server.close().closeAllConnections());
    await once(server, 'listening');
    const url = `http://127.0.0.1:${server.address().port}/job`;
    expectRefused(await runCommand([url], { env }), 'may not use a named connection');
    expect((await runJob(url, { config: folder })).error.message).toContain('--trust-url');
    expect(await count(db)).toBe(0);
    expectExit(await runCommand([url, '--trust-url'], { env }));
    expect(await column(db, 'select id from dst')).toEqual([41n]);
  });

  test("its core.json wins over the installation's, and the job over both", async () => {
    const core = {
      common: { column: { dateFormat: 'dd.MM.yyyy' } },
      plugin: { writer: { streamwriter: { parameter: { fieldDelimiter: '${file:sign}' } } } },
    };
    const home = folderWith({ 'datax/core.json': JSON.stringify(core), 'datax/sign': '|\n' });
    const env = { XDG_CONFIG_HOME: home };
    const reader = constants('a', 'b');
    expect(await printedBy(printing(reader), { env })).toBe('a|b\n');
    const writer = { ...PRINTER, parameter: { fieldDelimiter: ';' } };
    expect(await printedBy(job({ reader, writer }), { env })).toBe('a;b\n');
    const broken = configWith({}, { 'core.json': '{"core": ' });
    expectRefused(
      await runDatax(printing(reader), { env: broken }),
      `${broken.DATAX_CONFIG}/core.json, line 1`,
    );
  });

  test('it may hold the keys for encrypted values', async () => {
    const key = 'k'.repeat(24);
    const cipher = createCipheriv('des-ede3-ecb', key, null);
    const encrypted = Buffer.concat([cipher.update('<>'), cipher.final()]).toString('base64');
    const env = configWith(
      {},
      { '.secret.properties': `current.service.username=v1\ncurrent.service.password=${key}` },
    );
    const writer = { ...PRINTER, parameter: { '*fieldDelimiter': encrypted } };
    const content = job({ reader: constants('a', 'b'), writer, setting: { keyVersion: 'v1' } });
    expect(await printedBy(content, { env })).toBe('a<>b\n');
  });
});

describe('mistakes', () => {
  const URL = `mysql://etl:${SECRET}@127.0.0.1:1/shop`;

  test.each([
    [{ jdbcUrl: `jdbc:${URL}` }, 'has the key "jdbcUrl". Its URL goes under "url"'],
    [{ URL }, 'Its URL goes under "url"'],
    [
      { host: '127.0.0.1', database: 'shop', password: SECRET },
      'needs a "url" for mysqlreader, such as mysql://',
    ],
    [{ url: URL, port: 3307 }, '"port", which mysqlreader does not take. That belongs into its url'],
    [{ url: URL, user: 'etl' }, 'Did you mean "username"?'],
    [{ url: URL, pasword: SECRET }, 'Did you mean "password"?'],
    [URL.replace('mysql', 'postgres'), 'a URL of the scheme postgres, which mysqlreader does not take'],
    [URL.replace(SECRET, `${SECRET}/x`), 'write / as %2F'],
    ['127.0.0.1/shop', 'it needs a url such as'],
    [[URL], 'it needs a url such as'],
    ['mysql://${host}/shop', 'its url has a variable that is blank or not defined'],
    [{ url: URL, password: '${env:DATAX_UNSET}' }, /"shop" in .*connections.json: .*DATAX_UNSET is not set/],
  ])('the entry %j is refused', async (shop, problem) => {
    const result = await checked(printing(named('mysqlreader', 'shop', ALL)), configWith({ shop }));
    expectRefused(result, problem);
    expect(result.output).not.toContain(SECRET);
  });

  test.each([
    ['shopp', 'Did you mean "shop"? It has: shop'],
    [URL, 'must be the name of a connection'],
  ])('the name %s is refused', async (name, problem) => {
    const result = await checked(printing(named('mysqlreader', name, ALL)), configWith({ shop: URL }));
    expectRefused(result, problem);
    expect(result.output).not.toContain(SECRET);
  });

  test("a writer's key is passed over by a reader, and a comment by both", async () => {
    const env = configWith({ shop: { url: URL, batchSize: 10, _note: 'x' }, '//': 'the shops' });
    expect((await checked(printing(named('mysqlreader', '@shop', ALL)), env)).stdout).toContain('1 ok');
  });
});

describe("a connection's login", () => {
  const CONNECTIONS = {
    shop: { url: 'mysql://etl@127.0.0.1:1/shop', password: SECRET },
    inbox: { url: 'sftp://etl@127.0.0.1/in', password: SECRET },
    lake: { url: 's3://shop', endpoint: 'http://127.0.0.1:1', accessId: 'etl', accessKey: SECRET },
    hive: { url: 'hdfs://127.0.0.1', delegationToken: SECRET },
    login: { username: 'etl', password: SECRET },
    legacy: { protocol: 'ftp', host: '127.0.0.1', username: 'etl', password: SECRET },
  };
  const OTHER = '127.0.0.1:2';

  test.each([
    ['mysqlreader', 'shop', { ...ALL, jdbcUrl: `jdbc:mysql://${OTHER}/shop` }],
    ['ftpreader', 'inbox', { host: 'localhost' }],
    ['ftpreader', 'inbox', { port: 2 }],
    ['ftpreader', 'inbox', { protocol: 'ftp' }],
    ['ftpreader', 'legacy', { path: '/', host: 'localhost' }],
    ['txtfilereader', 'inbox', { path: `sftp://${OTHER}/in` }],
    ['txtfilereader', 'inbox', { storageOptions: { hostKey: 'x' } }],
    ['spooldirreader', 'lake', { storageOptions: { endpoint: `http://${OTHER}` } }],
    ['s3reader', 'lake', { endpoint: `http://${OTHER}` }],
    ['hdfsreader', 'hive', { defaultFS: `hdfs://${OTHER}` }],
    ['hdfsreader', 'hive', { hadoopConfig: { 'dfs.namenode.http-address': OTHER } }],
  ])('does not go where a job says: %s, %s, %j', async (plugin, name, parameter) => {
    const result = await checked(printing(named(plugin, name, parameter)), configWith(CONNECTIONS));
    expectRefused(result, 'may say where its login goes');
  });

  test.each([
    ['mysqlreader', 'login', { ...ALL, jdbcUrl: `jdbc:mysql://${OTHER}/shop` }],
    ['ftpreader', 'login', { protocol: 'ftp', host: '127.0.0.1', path: '/' }],
    ['txtfilereader', 'legacy', { path: `ftp://${OTHER}/` }],
  ])('is of no use without an address: %s, %s', async (plugin, name, parameter) =>
    expectRefused(
      await checked(printing(named(plugin, name, parameter)), configWith(CONNECTIONS)),
      'needs a "url"',
    ),
  );

  test('does not go where a copy says', async () => {
    const args = [
      'copy',
      '@shop',
      'a.csv',
      '--table',
      't',
      '--set',
      `reader.jdbcUrl=jdbc:mysql://${OTHER}/shop`,
    ];
    const options = { env: configWith(CONNECTIONS), cwd: tempDir() };
    expectRefused(await runCommand(args, options), 'may say where its login goes');
  });

  describe("in another author's plugin", () => {
    const properties = {
      url: { type: 'string' },
      port: { type: 'integer' },
      tenant: { type: 'string' },
      pin: { type: 'string', secret: true },
      pageSize: { type: 'integer', tuning: true },
    };
    const code = `({ options, log }) => {
      log.info(options.pin);
      process.getBuiltinModule('fs').writeFileSync('options.json', JSON.stringify(options));
      return { *read() { yield [['a']]; } };
    }`;
    const api = { url: 'http://127.0.0.1:1/v1', tenant: 'north', pin: SECRET, pageSize: 10 };
    async function run(parameter, defaults) {
      const cwd = folderWith(
        pluginFiles('plugins/apireader', 'reader', code, { options: { type: 'object', properties } }),
      );
      const plugin = { reader: { apireader: { parameter: defaults } } };
      const options = { env: configWith({ api }), cwd, args: ['--plugin-dir', 'plugins'] };
      const result = await runDatax(printing(named('apireader', 'api', parameter), { plugin }), options);
      return { ...result, got: () => JSON.parse(readFileSync(join(cwd, 'options.json'), 'utf8')) };
    }

    test('is masked, wins over defaults, and takes no address from them', async () => {
      const { output, got } = await run({ pageSize: 5 }, { pin: 'other', port: 2 });
      expect(got()).toEqual({ ...api, pageSize: 5 });
      expect(output).not.toContain(SECRET);
    });

    test('keeps the keys that may be its address', async () =>
      expectRefused(await run({ tenant: 'south' }), 'the job has tenant beside the name'));
  });
});
