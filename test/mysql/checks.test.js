import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runCommand, runDatax, tempDir } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';
import { column, copied, copy, copyJob, count, tables, warnings } from '../support/copy.js';

describeEachServer('checks', (server) => {
  async function withOldRow() {
    const db = await server.database();
    await tables(db, 'id int, v int', '(1, 2)');
    await db.run('insert into dst values (9, 9)');
    return db;
  }

  test("a DataX user's first job runs as it stands", async () => {
    const [source, target] = [await server.database(), await server.database()];
    for (const db of [source, target])
      await db.run('create table t_datax_test (id int primary key, name varchar(20), age int)');
    await source.run("insert into t_datax_test values (1, '张三', 30), (2, null, null)");
    const login = `"username":"${server.username}","password":"${server.password}","column":["id","name","age"]`;
    const { code, output } = await runDatax(`{"job":{"content":[{
      "reader":{"name":"mysqlreader","parameter":{${login},"connection":[{"jdbcUrl":["${source.url}"],"table":["t_datax_test"]}]}},
      "writer":{"name":"mysqlwriter","parameter":{${login},"connection":[{"jdbcUrl":"${target.url}","table":["t_datax_test"]}]}}}],
      "setting":{"speed":{"channel":"2"}}}}`);
    expect(code, output).toBe(0);
    expect(await target.query('select * from t_datax_test')).toEqual([
      ['1', '张三', '30'],
      ['2', null, null],
    ]);
  });

  test('the example job copies a table', async () => {
    const [source, target] = [await server.database(), await server.database()];
    for (const db of [source, target]) await db.run('create table t (id int primary key)');
    await source.run('insert into t values (1), (50)');
    const place = (db) => `127.0.0.1:${server.port}/${db.name}`;
    const variables = `-Duser=${server.username} -Dtable=t -Dsource=${place(source)} -Dtarget=${place(target)}`;
    const { code } = await runCommand(['job/mysql-to-mysql.json', '-p', variables], {
      env: { MYSQL_PASSWORD: server.password },
    });
    expect([code, await count(target, 't')]).toEqual([0, 2]);
  });

  test.each([
    [
      "the reader's password",
      { read: { password: 'wrong-one' } },
      /mysqlreader.*Access denied.*Check username and password/,
    ],
    ["the writer's password", { write: { password: 'wrong-one' } }, /mysqlwriter.*Access denied/],
    ['the source table', { read: { table: 'nothing' } }, /nothing' doesn't exist/],
    ['one of several source tables', { read: { table: ['src', 'nothing'] } }, /nothing' doesn't exist/],
    ['the target table', { write: { table: 'nothing' } }, /nothing' doesn't exist/],
    ['a source column', { read: { column: ['id', 'w'] } }, /Unknown column 'w'/],
    ['a target column', { write: { column: ['id', 'w'] } }, /no column "w". It has id, v/],
    ['a repeated column', { write: { column: ['id', 'ID'] } }, /"id" twice/],
    [
      'the column count',
      { read: { column: ['id'] } },
      /reader gives 1 \(id\), but the writer has 2 \(id, v\)/,
    ],
    ["a query's column count", { read: { querySql: 'select 1, 2, 3' } }, /reader gives 3/],
    ['querySql', { read: { querySql: 'selec 1' } }, /syntax/],
    ['where', { read: { where: 'id >' } }, /syntax/],
    ['splitPk', { read: { splitPk: 'uid' } }, /splitPk "uid" is not a column of src/],
    [
      'an undefined variable',
      { read: { where: "v = '${day}'" } },
      /where uses \$\{day\}, which is not defined/,
    ],
    ['session', { write: { session: ['set nothing = 1'] } }, /Unknown system variable/],
    ['writeMode', { write: { writeMode: 'upsert' } }, /writeMode must be/],
    ['table beside querySql', { read: { querySql: 'select 1', table: 'src' } }, /either table or querySql/],
    [
      "the reader's preSql gate",
      { read: { preSql: ['select count(*) from src'] } },
      /must return one row holding 0, but got 1/,
    ],
  ])('a fault in %s is named before preSql runs', async (_, { read, write }, message) => {
    const db = await withOldRow();
    const { code, stderr } = await copy(db, { read, write: { preSql: ['truncate table dst'], ...write } });
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(stderr).not.toContain('    at ');
    expect(await column(db, 'select id from dst')).toEqual(['9']);
  });

  test('a missing right or default is named before preSql runs', async () => {
    const db = await withOldRow();
    const username = `user_${randomBytes(4).toString('hex')}`;
    await db.run(
      `create user ${username} identified by '${server.password}'`,
      `grant select, delete on dst to ${username}`,
    );
    const admin = await db.connect();
    onTestFinished(() => admin.run(`drop user ${username}`));
    const preSql = ['delete from dst'];
    expect((await copy(db, { write: { username, preSql } })).stderr).toMatch(
      /cannot write to dst: INSERT.* command denied/,
    );

    await db.run('alter table dst add needed int not null');
    expect((await copy(db, { write: { column: ['id', 'v'], preSql } })).stderr).toMatch(
      /"needed" of dst is NOT NULL and has no default/,
    );
    expect(await count(db)).toBe(1);
  });

  test('preSql may create or alter the target, and create what the reader reads', async () => {
    const db = await withOldRow();
    await copied(db, {
      read: { querySql: 'select * from staged' },
      write: {
        table: 'fresh',
        preSql: ['create table staged as select * from src', 'create table if not exists @table like src'],
      },
    });
    await copied(db, {
      read: { column: ['id', 'v', '3'] },
      write: { table: 'fresh', preSql: ['alter table `fresh` add w int'] },
    });
    expect(await db.query('select * from fresh')).toEqual([
      ['1', '2', null],
      ['1', '2', '3'],
    ]);
  });

  test.each([
    ['a column count', { read: { column: ['id', 'id', 'id', 'id', 'id'] } }, 'column counts differ'],
    ['a missing source table of the same name', { read: { table: 'mysql.dst' } }, 'mysql.dst'],
    ['a typing error in postSql', { write: { postSql: ['selec 1'] } }, 'postSql is not valid'],
  ])(
    '%s is found before a preSql that creates and empties the target does the latter',
    async (_, fault, cause) => {
      const db = await withOldRow();
      const preSql = [
        'create table if not exists dst (id int)',
        'truncate table dst',
        'alter table dst disable keys',
      ];
      const { code, stderr } = await copy(db, { ...fault, write: { preSql, ...fault.write } });
      expect([code, await count(db)]).toEqual([1, 1]);
      expect(stderr).toContain(cause);
    },
  );

  test('preSql may fill the source before it is split', async () => {
    const db = await withOldRow();
    const { report } = await copied(db, {
      read: { splitPk: 'id' },
      write: { preSql: ['', 'insert into src values (99, 0)'] },
      channel: 2,
    });
    expect([report.recordsWritten, report.tasks.length]).toEqual([2, 11]);
  });

  test('preSql and postSql are committed, whatever autocommit is', async () => {
    const db = await server.database();
    await tables(db, 'id int', '(1)');
    await db.run('insert into dst values (9)');
    const hooks = {
      preSql: ['delete from dst'],
      postSql: ['start transaction', 'insert into dst values (7)'],
    };
    await copied(db, { write: { ...hooks, urlOptions: 'sessionVariables=autocommit=0' } });
    expect(await column(db, 'select id from dst order by id')).toEqual(['1', '7']);
  });

  test('a failing postSql fails the job', async () => {
    const db = await withOldRow();
    const { code, stderr } = await copy(db, { write: { postSql: ['delete from nothing'] } });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/postSql failed.*nothing' doesn't exist/)]);
  });

  test('the server never gets a file of this machine', async () => {
    const db = await withOldRow();
    const { code, stderr } = await copy(db, {
      write: { preSql: [`load data local infile '${import.meta.filename}' into table dst`] },
    });
    expect([code, stderr, await count(db)]).toEqual([
      1,
      expect.stringContaining('LOAD DATA LOCAL is not allowed'),
      1,
    ]);
  });

  test('dryRun checks both sides and writes nothing', async () => {
    const db = await withOldRow();
    const [write, setting] = [
      { preSql: ['delete from dst'], postSql: ['delete from dst'] },
      { dryRun: true },
    ];
    expect((await copied(db, { write, setting })).stdout).toContain('Dry run passed');
    expect((await copy(db, { read: { column: ['id'] }, write, setting })).code).toBe(1);
    expect(await column(db, 'select id from dst')).toEqual(['9']);
  });

  test('a misspelt key and two lists in different orders are named, and the job still runs', async () => {
    const db = await withOldRow();
    const result = await copied(db, {
      read: { splitPK: 'id', column: ['id', 'v'] },
      write: { column: ['v', 'id'] },
    });
    expect(warnings(result)).toMatch(/splitPK.*"splitPk"[^]*\(id, v\) goes into \(v, id\)/);
    expect(await count(db)).toBe(2);
  });

  test('a second content entry runs only with runAllContent', async () => {
    const db = await withOldRow();
    await db.run('create table second like dst');
    const both = copyJob(db);
    both.job.content.push(copyJob(db, { read: { table: 'dst' }, write: { table: 'second' } }).job.content[0]);
    expect((await runDatax(both)).stderr).toContain('runAllContent');
    expect(await count(db, 'second')).toBe(0);

    both.job.setting.runAllContent = true;
    expect((await runDatax(both)).report.recordsWritten).toBe(3);
    expect(await count(db, 'second')).toBe(2);
  });

  test('a password with an & in it, put into the URL by a variable, is in no output', async () => {
    const db = await withOldRow();
    const read = { password: undefined, urlOptions: 'password=${x}' };
    const { code, output, report } = await copy(db, { read, args: ['-p', '-Dx=ab&tailZZ9'] });
    expect(code).toBe(1);
    expect(output + JSON.stringify(report)).not.toContain('tailZZ9');
  });

  test.each([
    ['password', { password: 'Plum-4471' }, []],
    ['the URL', { password: undefined, urlOptions: 'password=Plum-4471' }, []],
    ['-p', { password: '${x}' }, ['-p', '-Dx=Plum-4471']],
  ])(
    'a password given in %s works, and is in no output when login or parsing fails',
    async (_, read, args) => {
      const db = await withOldRow();
      const logFile = join(tempDir(), 'log');
      const flags = [...args, '--loglevel', 'debug', '--log-file', logFile];
      const denied = copyJob(db, { read: { ...read, username: 'nobody_here' } });
      const runs = [
        await copy(db, { read, args: flags }),
        await runDatax(denied, { args: flags }),
        await runDatax(JSON.stringify(denied).replace('"nobody_here"', 'nobody_here'), { args: flags }),
      ];
      expect(runs.map(({ report }) => report.error?.code)).toEqual([undefined, 'CONNECT', 'JOB_SYNTAX']);
      expect(JSON.stringify(runs) + readFileSync(logFile, 'utf8')).not.toContain('Plum-4471');
    },
  );
});
