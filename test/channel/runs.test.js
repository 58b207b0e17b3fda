import { rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  COLUMNS,
  crashingAt,
  describeEachTarget,
  describeServerTargets,
  eventually,
  expectExit,
  folderTarget,
  kill,
  paced,
  rows,
  sqliteTarget,
  statusOf,
  tableTarget,
} from '../checkpoint/helpers.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { job, runDatax, startDatax, tempDir } from '../support/datax.js';
import { describePostgresql } from '../support/postgresql.js';
import { startProxy } from '../support/proxy.js';
import { seeded } from '../support/seeded.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { textOf } from '../spool/helpers.js';
import { sampledOn, sweepSteps } from '../support/sweep.js';
import { diskFault, fillBacklog, newChannel, switchableTarget } from './helpers.js';

const fromFiles = (folder, writer, setting) =>
  job({ reader: fileReader(folder, { column: COLUMNS }), writer, setting });

async function sqliteSource(count) {
  const db = createSqliteDatabase();
  await db.run(
    'create table s (id integer primary key, note text)',
    `with recursive n(id) as (select 0 union all select id + 1 from n where id < ${count - 1}) insert into s select id, 'é😀 ' || id from n`,
  );
  return db;
}

describeEachTarget('a run over a file channel', (newTarget, server) => {
  test('delivers each row once through SIGKILL at random moments, and leaves nothing behind', async () => {
    sampledOn(server, 'mysql', 'sqlite');
    const folder = folderWith({ a: rows(0, 4000), b: rows(4000, 8000), c: rows(8000, 8010) });
    const [target, channel, random] = [await newTarget(), newChannel(), seeded(11)];
    const copy = (setting) =>
      channel.on(fromFiles(folder, target.writer(), setting), { maxFileSize: 10_000 });
    for (let round = 0; round < 4; round++) {
      const run = startDatax(copy(paced(1500, 2)));
      await run.waitFor(/task\(s\) over/);
      expect(await kill(run, 100 + random() * 400)).toBe(true);
    }
    const last = await runDatax(copy({ speed: { channel: 3 } }));
    expectExit(last);
    expect(last.report.backlog).toEqual({ rows: 0, bytes: 0 });
    await target.expectAll(8010);
    expect(channel.files()).toEqual([]);
  });
});

test('a crash at each step loses and repeats nothing', async () => {
  const target = await sqliteTarget();
  const writer = target.writer({ preSql: ['delete from t'] });
  const steps = await sweepSteps({ every: 3 }, async (step) => {
    const copy = newChannel().on(fromFiles(folderWith({ a: rows(0, 3), b: rows(3, 3 + step) }), writer));
    const crashed = (await runDatax(copy, crashingAt(step))).signal === 'SIGKILL';
    if (crashed) expectExit(await runDatax(copy));
    await target.expectAll(3 + step);
    return crashed;
  });
  expect(steps).toBeGreaterThanOrEqual(8);
});

describeServerTargets('a target that is down', (_, server) => {
  test('from the start gets the backlog later, with preSql once and without the source', async () => {
    const [source, target, channel] = [
      await sqliteSource(5000),
      await switchableTarget(server),
      newChannel(),
    ];
    await target.db.run("insert into t values (-1, 'old')");
    const writer = target.writer({ preSql: ['delete from t'] });
    const copy = (count) =>
      channel.on(
        job({
          reader: source.reader({ table: 's', splitPk: 'id' }),
          writer,
          setting: { speed: { channel: count } },
        }),
        { writerRetrySec: 0.5 },
      );
    target.down();
    const failed = await fillBacklog(copy(2), 5000);
    expectExit(failed, 1);
    expect(failed.stderr).toMatch(/writerRetrySec[^]*backlog of 5,000 row/);
    expect(failed.report).toMatchObject({
      error: { code: expect.stringMatching(/^CONNECT/) },
      backlog: { rows: 5000 },
    });
    expect(await statusOf(copy(2))).toContain('Backlog: 5,000 row(s)');
    expect((await runDatax(copy(3))).report.backlog.rows).toBe(5000);

    rmSync(source.path);
    target.up();
    expectExit(await runDatax(copy(1)));
    await target.expectAll(5000);
  });

  test('midway leaves the reader to finish', async () => {
    sampledOn(server, 'mariadb', 'postgresql');
    const [folder, target, channel] = [
      folderWith({ a: rows(0, 4000) }),
      await switchableTarget(server),
      newChannel(),
    ];
    const copy = (setting) => channel.on(fromFiles(folder, target.writer(), setting), { writerRetrySec: 6 });
    const run = startDatax(copy(paced(1000)));
    await target.waitForRows();
    target.down();
    const failed = await run.finished;
    expectExit(failed, 1);
    expect(failed.report.backlog.rows + (await target.ids()).length).toBeGreaterThanOrEqual(4000);
    rmSync(join(folder, 'a'));
    target.up();
    expectExit(await runDatax(copy()));
    await target.expectAll(4000);
  });
});

describePostgresql('a backlog', (server) => {
  async function withBacklog(count, file, setting) {
    const [folder, target, channel] = [
      folderWith({ a: rows(0, count) }),
      await switchableTarget(server),
      newChannel(),
    ];
    const copy = (writer, settings) =>
      channel.on(fromFiles(folder, target.writer(writer), setting), settings);
    target.down();
    const { report } = await fillBacklog(copy({}, file), file?.capacityBytes ? 1 : count);
    target.up();
    return { folder, target, channel, copy, backlog: report.backlog };
  }

  test('is delivered in the same run if the target comes back in time', async () => {
    const [folder, target, channel] = [
      folderWith({ a: rows(0, 1000) }),
      await switchableTarget(server),
      newChannel(),
    ];
    target.down();
    const run = startDatax(channel.on(fromFiles(folder, target.writer()), { writerRetrySec: 30 }));
    await eventually(() => expect(channel.segments()).not.toEqual([]));
    target.up();
    expectExit(await run.finished);
    await target.expectAll(1000);
  });

  test('stays within capacityBytes, which may then change, and comes before a source that has gone', async () => {
    const { folder, target, channel, copy, backlog } = await withBacklog(300_000, {
      capacityBytes: 2_000_000,
    });
    expect(backlog.rows).toBeGreaterThan(0);
    expect(channel.segments().reduce((sum, path) => sum + statSync(path).size, 0)).toBeLessThan(2_010_000);
    const text = textOf(folder, 'a');
    rmSync(join(folder, 'a'));
    const partial = await runDatax(copy({}, { capacityBytes: 1000 }));
    expect(partial.stderr).toContain('a does not exist');
    await target.expectAll(backlog.rows);
    writeFileSync(join(folder, 'a'), text);
    expect((await runDatax(copy({}, { capacityBytes: 1000 }))).report).toMatchObject({
      status: 'succeeded',
      recordsRead: 300_000 - backlog.rows,
    });
    await target.expectAll(300_000);
  });

  test('is not read from the source again', async () => {
    const { folder, target, copy } = await withBacklog(10);
    writeFileSync(join(folder, 'a'), rows(500, 510));
    expectExit(await runDatax(copy()));
    await target.expectAll(10);
  });

  test('is never delivered to other columns or another table', async () => {
    const { target, copy } = await withBacklog(10);
    await target.db.run('create table u (id bigint, note text)');
    const swapped = await runDatax(copy({ column: ['note', 'id'] }));
    expect(swapped.stderr).toMatch(/backlog \(10 row.*changed since in the writer's column/);
    const elsewhere = copy({ table: 'u' });
    elsewhere.job.setting.speed.record = 1000;
    expect((await runDatax(elsewhere)).stdout).toContain('wait for another target');
    await target.db.run('alter table t add extra int');
    expect((await runDatax(copy())).report).toMatchObject({
      error: { code: 'SCHEMA' },
      backlog: { rows: 10 },
    });
    await target.expectAll(0);
    await target.db.run('alter table t drop extra');
    expectExit(await runDatax(copy()));
    await target.expectAll(10);
  });

  test('is dropped by --restart, and if the memory channel has finished its run', async () => {
    const { folder, target, copy } = await withBacklog(10);
    writeFileSync(join(folder, 'a'), rows(0, 3));
    expectExit(await runDatax(copy(), { args: ['--restart'] }));
    await target.expectAll(3);

    const other = await withBacklog(10);
    const inMemory = other.copy();
    inMemory.core.transport.channel.class = 'memory';
    expect((await runDatax(inMemory, { args: ['--resume'] })).stdout).toContain('has a backlog');
    expect((await runDatax(other.copy())).stdout).toContain('The backlog is dropped');
    expect(await other.target.ids()).toHaveLength(20);
  });

  test('is not discarded by a run without checkpoints', async () => {
    const { folder, target, copy } = await withBacklog(10);
    writeFileSync(join(folder, 'a'), rows(10, 12));
    const plain = copy();
    plain.core.transport.channel.class = 'memory';
    expect((await runDatax(plain)).stderr).toMatch(/backlog \(10 row.*would discard/);
    expectExit(await runDatax(copy()));
    await target.expectAll(10);
  });

  test('keeps dirty rows and the lines of all rows', async () => {
    const [target, channel, dirtyFile] = [
      await switchableTarget(server),
      newChannel(),
      join(tempDir(), 'dirty'),
    ];
    const folder = folderWith({ a: `${rows(0, 2)}\n"x\ny",z\n${rows(2, 4)}9,${'long'.repeat(30)}\nq,r` });
    target.down();
    expectExit(await fillBacklog(channel.on(fromFiles(folder, target.writer())), 1), 1);
    target.up();
    const result = await runDatax(
      channel.on(fromFiles(folder, target.writer(), { errorLimit: { record: 3 }, dirtyFile })),
    );
    expect(result.report).toMatchObject({ recordsRead: 7, recordsDirty: 3 });
    const dirty = textOf(dirtyFile)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(dirty.map(({ origin, side }) => `${origin.line} ${side}`).sort()).toEqual([
      '4 reader',
      '8 writer',
      '9 reader',
    ]);
    await target.expectAll(4);
  });

  test('is readable by its owner only, and survives the loss of both slots or a change of folders', async () => {
    const { folder, target, channel, copy } = await withBacklog(100_000, { maxFileSize: 1 }, paced(400_000));
    for (const path of channel.files()) expect(statSync(path).mode & 0o77).toBe(0);
    expect(channel.files(/checkpoint-0/).map((path) => statSync(path).size)).toEqual([512, 512]);
    for (const path of channel.files(/checkpoint-0/)) rmSync(path);
    rmSync(join(folder, 'a'));
    expectExit(await runDatax(copy({}, { dataDirs: `${tempDir()},${tempDir()}` })));
    await target.expectAll(100_000);
  });

  test('a split without a position passes a channel that is smaller, also after a lost connection', async () => {
    const [source, target, channel] = [
      await sqliteSource(16_000),
      await switchableTarget(server),
      newChannel(),
    ];
    await target.db.run('alter table t add filler text');
    const copy = job({
      reader: source.reader({ querySql: 'select *, hex(zeroblob(500)) from s' }),
      writer: target.writer(),
      setting: paced(6000),
    });
    const run = startDatax(channel.on(copy, { capacityBytes: 100_000, writerRetrySec: 30 }));
    let largest = 0;
    const timer = setInterval(() => {
      const sizes = channel.segments().map((path) => statSync(path, { throwIfNoEntry: false })?.size ?? 0);
      largest = Math.max(
        largest,
        sizes.reduce((a, b) => a + b, 0),
      );
    }, 20);
    await run.waitFor(/Writing t/);
    const isCopying =
      'select 1 from pg_stat_activity where datname = current_database() and backend_xid is not null limit 1';
    await eventually(async () => expect(await target.db.query(isCopying)).toHaveLength(1));
    target.down();
    target.up();
    const result = await run.finished;
    clearInterval(timer);
    expectExit(result);
    expect(result.stdout).toContain('Trying again');
    // All of it would be 16 MB.
    expect(largest).toBeLessThan(7_000_000);
    expect(await target.db.query('select count(*), count(distinct id) from t')).toEqual([['16000', '16000']]);
  });
});

test('a slow target does not hold the source', async () => {
  const [source, target, channel] = [await sqliteSource(50_000), await sqliteTarget(), newChannel()];
  // The target is locked once the job has reached it.
  const writer = target.writer({ urlOptions: 'busy_timeout=30000' });
  const copy = channel.on(job({ reader: source.reader({ table: 's' }), writer, setting: paced(15_000) }));
  const run = startDatax(copy);
  await run.waitFor(/task\(s\) over/);
  await target.db.run('begin immediate');
  await eventually(() =>
    expect(
      channel
        .segments()
        .map((path) => textOf(path))
        .join(),
    ).toContain('"end":{}'),
  );
  await source.run('drop table s');
  await target.db.run('rollback');
  expectExit(await run.finished);
  await target.expectAll(50_000);
});

test('worker threads, many splits and every type come through', async () => {
  const [source, target] = [await sqliteSource(20_000), createSqliteDatabase()];
  await source.run(
    'create table v (id integer primary key, note text, body blob, ratio real)',
    "insert into v select id, nullif(note, 'é😀 7'), randomblob(id % 300), id / 7.0 from s",
  );
  const copy = job({
    reader: source.reader({ table: 'v', splitPk: 'id' }),
    writer: target.writer({ table: 'v', createTable: true }),
    setting: { speed: { channel: 2 }, delivery: 'at-least-once' },
    core: { container: { taskGroup: { channel: 1 } } },
  });
  const result = await runDatax(newChannel().on(copy));
  expect(result.stdout).toContain('on worker threads');
  const all = 'select id, note, hex(body), ratio from v order by id';
  expect(await target.query(all)).toEqual(await source.query(all));
});

test('a second process is kept out', async () => {
  const [folder, target, channel] = [folderWith({ a: rows(0, 2000) }), folderTarget(), newChannel()];
  const copy = channel.on(fromFiles(folder, target.writer(), paced(50)));
  const first = startDatax(copy);
  await target.waitForRows();
  const second = await runDatax(copy, { env: { DATAX_STATE_DIR: tempDir() } });
  expectExit(second, 75);
  expect(second.stderr).toContain(`pid ${first.child.pid} on`);
});

test('too little free space is named, and a failed fsync is fatal', async () => {
  const [folder, target] = [folderWith({ a: rows(0, 10) }), folderTarget()];
  const cramped = await runDatax(
    newChannel().on(fromFiles(folder, target.writer()), { minimumRequiredSpace: 2 ** 52 }),
  );
  expect(cramped.stderr).toContain('less free space than minimumRequiredSpace');
  const failed = await runDatax(newChannel().on(fromFiles(folder, target.writer())), diskFault('sync'));
  expect(failed.stderr).toMatch(/\[CHANNEL\].*cannot sync/);
  await target.expectAll(0);
});

test.each(['low', 'full'])(
  'a disk that becomes %s holds the reader back, and the writer drains',
  async (fault) => {
    const [folder, target, channel] = [folderWith({ a: rows(0, 200_000) }), folderTarget(), newChannel()];
    const copy = channel.on(fromFiles(folder, target.writer()));
    const result = await runDatax(copy, diskFault(fault));
    expect(result.output).toContain(fault === 'low' ? 'The reader waits for the writer' : 'ENOSPC');
    expect(result.report.backlog.rows).toBe(0);
    expect(result.report.recordsWritten).toBeGreaterThan(0);
    if (fault === 'full') expectExit(await runDatax(copy));
    await target.expectAll(200_000);
  },
);

describePostgresql('a target that never answers', (server) => {
  test('counts as down', async () => {
    const [target, proxy] = [await tableTarget(await server.database()), await startProxy(server)];
    await proxy.stall();
    const writer = target.writer({ port: proxy.port, urlOptions: 'connectTimeout=1' });
    const result = await fillBacklog(newChannel().on(fromFiles(folderWith({ a: rows(0, 10) }), writer)), 10);
    expect(result.report.backlog.rows).toBe(10);
  });
});

test('a SQLite file that stays locked counts as down', async () => {
  const target = await sqliteTarget();
  const copy = newChannel().on(
    fromFiles(folderWith({ a: rows(0, 10) }), target.writer({ urlOptions: 'busy_timeout=50' })),
  );
  await target.db.run('begin immediate');
  expect((await fillBacklog(copy, 10)).report.backlog.rows).toBe(10);
  await target.db.run('rollback');
  expectExit(await runDatax(copy));
  await target.expectAll(10);
});
