import { expect, test } from 'vitest';
import { fillBacklog, newChannel } from '../channel/helpers.js';
import {
  crashingAt,
  eventually,
  expectExit,
  expectRefused,
  paced,
  throughProxy,
} from '../checkpoint/helpers.js';
import { describeDatabases, describeServers, following, linesOf, machine } from '../nightly/helpers.js';
import { copied, copy, count, sequence } from '../support/copy.js';
import { runDatax, tempDir } from '../support/datax.js';
import { describePostgresql } from '../support/postgresql.js';
import { startProxy } from '../support/proxy.js';
import { sampledOn, sweepSteps } from '../support/sweep.js';
import { addKey, refers, shop, TABLES } from './helpers.js';

const THREADS = { container: { taskGroup: { channel: 1 } } };

describeDatabases('tables with foreign keys', (server) => {
  test.each([
    ['listed parent first', { read: { table: TABLES } }],
    ['found by a glob, on several channels', { channel: 3 }],
  ])('load parents first: %s', async (_, given) => {
    const { db, options, expectSame } = await shop(server);
    await copied(db, options(given));
    await expectSame();
  });

  test('wait for every range of a parent, on other threads too', async () => {
    sampledOn(server, 'mariadb', 'postgresql');
    const { db, options, expectSame } = await shop(server, 12_000);
    const { report } = await copied(db, options({ read: { autoPk: true }, channel: 3, core: THREADS }));
    expect(report.tasks.length).toBeGreaterThan(6);
    await expectSame();
  });

  test('load no child once a parent has failed', async () => {
    const { db, to, options, counts } = await shop(server);
    await to.run("insert into people values (7, 'in the way')");
    const result = await copy(db, options({ channel: 3, core: THREADS }));
    expectRefused(result, /1 dirty record/);
    expect(await counts(['orders', 'items'])).toEqual([0, 0]);
  });

  test('keep their order through a file channel that is smaller than a child', async () => {
    const { content, expectSame } = await shop(server, 9000);
    const small = { capacityBytes: 1 << 18 };
    expectExit(await runDatax(newChannel().on(content({ channel: 3 }), small)));
    await expectSame();
  });

  test('keep it in each run of an incremental job', async () => {
    const { db, content, expectSame } = await shop(server);
    const here = machine();
    const job = content({ read: { incremental: following('id', server) }, channel: 2 });
    expectExit(await here.run(job));
    await db.run(
      "insert into people values (900, 'new')",
      'insert into orders values (900, 900), (901, 900)',
      'insert into items values (900, 900), (901, 901), (902, 901)',
    );
    expect((await here.run(job)).report.recordsWritten).toBe(6);
    await expectSame();
  });

  test('may have odd names, keys of two columns and parents outside the job', async () => {
    const { db, to, options } = await shop(server, 1);
    const quote = ['mariadb', 'mysql'].includes(server.flavor) ? '`' : '"';
    const [parent, child] = ["Z it's", 'A $& 订单'].map((name) => quote + name + quote);
    for (const one of [db, to])
      await one.run(
        `create table ${parent} (a integer, b integer, primary key (b, a))`,
        `create table ${child} (x integer, y integer, ${refers('person', 'people')}, foreign key (y, x) references ${parent} (b, a))`,
      );
    await to.run("insert into people values (1, 'there')");
    await db.run(`insert into ${parent} values (1, 2)`, `insert into ${child} values (1, 2, 1), (1, 2, 1)`);
    const write = { table: `${quote}@table${quote}`, preSql: ['delete from @table'] };
    for (let run = 0; run < 2; run++) await copied(db, options({ read: { exclude: TABLES }, write }));
    expect(await linesOf(to, `select * from ${child}`)).toEqual(['1 2 1', '1 2 1']);
  });

  test('are loaded if the job gives one key of their cycle no values', async () => {
    const { db, to, options, counts } = await shop(server);
    await addKey(server, to, 'favourite', 'items');
    await copied(db, options({ write: { matchByName: true }, channel: 3 }));
    expect(await counts()).toEqual([50, 100, 200]);
  });

  test('are refused beforehand if their cycle allows no order, and they cannot be staged', async () => {
    const { db, to, content, counts } = await shop(server);
    for (const one of [db, to]) await addKey(server, one, 'favourite', 'items');
    await to.run("insert into people values (900, 'kept', null)");
    const job = content({
      write: { preSql: ['delete from @table'], writeMode: 'insert ignore' },
      channel: 3,
    });
    expectRefused(await machine().command('check', job), /so neither can be loaded first/);
    expectRefused(await runDatax(job), /so neither can be loaded first/);
    expect(await counts()).toEqual([1, 0, 0]);
  });

  test('stay in the order of their key if a table refers to itself', async () => {
    sampledOn(server, 'mariadb', 'postgresql');
    const { db, to, options, expectSame } = await shop(server, 3000);
    await db.run('alter table people add boss integer', 'update people set boss = nullif(id - 1, 0)');
    await addKey(server, to, 'boss', 'people');
    await copied(
      db,
      options({
        read: { table: 'people', splitPk: 'id' },
        write: { table: 'people' },
        channel: 3,
        setting: { errorLimit: { record: 1 } },
      }),
    );
    await expectSame(['people']);
  });

  test('show their progress while every row is refused', async () => {
    const { db, to, options } = await shop(server, 1);
    await db.run(`create table strays as select n as id, n + 5 as sale from ${sequence(30_000)}`);
    if (server.flavor !== 'sqlite')
      await db.query(`analyze ${server.flavor === 'postgresql' ? '' : 'table'} strays`);
    const { stdout, report } = await copied(
      db,
      options({
        read: { table: 'strays' },
        write: { table: 'items', batchSize: 2000 },
        setting: { errorLimit: { percentage: 1 } },
        core: { container: { job: { reportInterval: 20 } } },
      }),
    );
    const shown = [...stdout.matchAll(/Error [1-9].*Percentage ([\d.]+)%/g)].map(([, share]) =>
      Number(share),
    );
    expect(shown.filter((share) => share === 0)).toEqual([]);
    expect(shown.some((share) => share < 100)).toBe(true);
    expect([report.recordsDirty, await count(to, 'items')]).toEqual([30_000, 0]);
  });
});

describeServers('tables with foreign keys, in a run that is disturbed', (server) => {
  test('are complete after a kill at any step', async () => {
    sampledOn(server, 'mariadb', 'postgresql');
    const { content, expectSame } = await shop(server);
    const job = content({ write: { preSql: ['truncate @table'] }, channel: 2, setting: { resume: true } });
    const last = await sweepSteps({ every: 8, first: server.flavor === 'mariadb' ? 4 : 8 }, async (step) => {
      const env = { DATAX_STATE_DIR: tempDir() };
      const killed = await runDatax(job, crashingAt(step, env));
      expectExit(killed.signal ? await runDatax(job, { env }) : killed);
      await expectSame();
      return killed.signal !== null;
    });
    expect(last).toBeGreaterThan(8);
  });

  test('stop at a signal while children wait, and go on from there', async () => {
    sampledOn(server, 'postgresql');
    const { to, content, counts, expectSame } = await shop(server, 3000);
    const here = machine();
    const job = (setting) => content({ core: THREADS, channel: 3, setting: { resume: true, ...setting } });
    const running = here.start(job(paced(300, 3)));
    await eventually(async () => expect(await count(to, 'people')).toBeGreaterThan(0));
    running.child.kill('SIGTERM');
    expect((await running.finished).code).not.toBe(0);
    expect(await counts(['orders', 'items'])).toEqual([0, 0]);
    expectExit(await here.run(job()));
    await expectSame();
  });

  test('come in order from a backlog that children have filled', async () => {
    sampledOn(server, 'mariadb');
    const { content, expectSame } = await shop(server, 12_000);
    const proxy = await startProxy(server);
    const job = newChannel().on(content({ write: throughProxy(server, proxy), channel: 2 }), {
      capacityBytes: 1 << 19,
    });
    const options = { env: { DATAX_STATE_DIR: tempDir() } };
    await proxy.refuse();
    expect((await fillBacklog(job, 1, options)).report.backlog.rows).toBeGreaterThan(0);
    await proxy.accept();
    expectExit(await runDatax(job, options));
    await expectSame();
  });
});

describePostgresql('children in a file channel', (server) => {
  test.each([
    ['one thread', undefined],
    ['several', THREADS],
  ])('wait for a parent whose source has failed, on %s', async (_, core) => {
    const { db, content, counts, expectSame } = await shop(server, 9000);
    await db.run('create schema aside', 'create table aside.fault as select 8000 as at');
    const tables = { people: { where: '1 / (id - (select at from aside.fault)) < 9' } };
    const job = newChannel().on(content({ read: { tables }, channel: 3, core }), { capacityBytes: 1 << 18 });
    const here = machine();
    expectRefused(await here.run(job), /division by zero/);
    expect(await counts(['orders', 'items'])).toEqual([0, 0]);
    await db.run('update aside.fault set at = 0');
    expectExit(await here.run(job));
    await expectSame();
  });
});
