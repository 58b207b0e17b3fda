import { expect, inject, test } from 'vitest';
import { describeEachTarget } from '../across/targets.js';
import { crashingAt, eventually, kill } from '../checkpoint/helpers.js';
import { column, copied, copy, copyJob, count, sequence } from '../support/copy.js';
import { startDatax, tempDir } from '../support/datax.js';
import { startProxy } from '../support/proxy.js';
import { sampledIf, sampleMysqlRepeats, sweepSteps } from '../support/sweep.js';
import { fill, generations, MANY, poll, REPLACE, stagingTables, stateOf, swapper } from './helpers.js';

describeEachTarget('a staged load that is stopped', ({ kind, flavor, database }) => {
  sampleMysqlRepeats({ flavor });
  const server = inject('servers')[flavor ?? kind];
  // The crash fixture must see the text of statements.
  const plain = { mysql: 'useSSL=false&allowPublicKeyRetrieval=true', postgresql: 'sslmode=disable' }[kind];

  test.each([
    ['copied', 300, false, 'postgresql'],
    ['copied, under checkpoints', 300, true, 'mariadb'],
    ['swapped', MANY, false, 'mariadb'],
    ['swapped, under checkpoints', MANY, true, 'postgresql'],
  ])(
    'shows the old rows or the new after a kill at any step, where they are %s',
    async (_, rows, resume, sample) => {
      sampledIf([sample, 'sqlite'].includes(flavor ?? kind));
      const db = await database();
      await generations(db, 50, rows);
      const write = { ...REPLACE, ...(await swapper(db, kind)), urlOptions: plain, batchSize: rows / 2 };
      const options = { write, setting: { resume } };
      const states = ['50:1:1', `${rows}:2:2`];
      await sweepSteps({ every: resume ? 4 : 2, first: 1 }, async (step) => {
        await fill(db, 'dst', 50, 1);
        const client = await poll(db, kind);
        const { signal } = await copy(db, { ...options, ...crashingAt(step) });
        if (signal) await copied(db, options);
        expect([await client.stop(), await stagingTables(db, kind)], `step ${step}`).toEqual([states, []]);
        return signal === 'SIGKILL';
      });
    },
  );

  /** Starts a slow job, and waits until its staging table has rows. */
  async function loading(db, setting, write, read) {
    const slow = { speed: { channel: 1, record: 400 }, ...setting };
    const started = startDatax(
      copyJob(db, { write: { ...REPLACE, batchSize: 50, ...write }, read, setting: slow }),
    );
    await eventually(async () => {
      const [stage] = await stagingTables(db, kind);
      expect(await column(db, `select id from ${stage} limit 1`)).toHaveLength(1);
    });
    return started;
  }

  test('the next run clears what a killed one has staged', async () => {
    const db = await database();
    await generations(db, 50, 4000);
    await kill(await loading(db));
    expect([await stateOf(db), (await stagingTables(db, kind)).length > 0]).toEqual(['50:1:1', true]);
    await copied(db, { write: REPLACE });
    expect([await stateOf(db), await stagingTables(db, kind)]).toEqual(['4000:2:2', []]);
  });

  test('SIGTERM drops the staging table', async () => {
    const db = await database();
    await generations(db, 50, 4000);
    const { child, finished } = await loading(db);
    child.kill('SIGTERM');
    expect([(await finished).code, await stateOf(db), await stagingTables(db, kind)]).toEqual([
      143,
      '50:1:1',
      [],
    ]);
  });

  test('under checkpoints the next run goes on with the staged rows', async () => {
    const db = await database();
    await generations(db, 50, 4000);
    await kill(await loading(db, { resume: true }));
    const { report } = await copied(db, { write: REPLACE, setting: { resume: true, verify: 'checksum' } });
    expect(report.recordsRead).toBeLessThan(4000);
    expect([await stateOf(db), await stagingTables(db, kind)]).toEqual(['4000:2:2', []]);
  });

  // A frozen process would keep SQLite's lock.
  test.skipIf(kind === 'sqlite')(
    'a process whose rows another has published says that it is taken over',
    async () => {
      const db = await database();
      await generations(db, 50, 50);
      const proxy = await startProxy(server);
      const stalled = proxy.stall({
        afterClientSends: /count\(\*\) FROM \S*datax_stage/,
        existingOnly: true,
      });
      const options = {
        write: { ...REPLACE, port: proxy.port, urlOptions: plain },
        setting: { resume: true },
      };
      const { child, finished } = startDatax(copyJob(db, options));
      await stalled;
      child.kill('SIGSTOP');
      proxy.reset();
      const rival = await copy(db, { ...options, env: { DATAX_STATE_DIR: tempDir() } });
      child.kill('SIGCONT');
      expect([rival.code, (await finished).report.error.code, await stateOf(db)], rival.output).toEqual([
        0,
        'BUSY',
        '50:2:2',
      ]);
    },
  );

  test.runIf(kind === 'mysql')(
    'a process that was taken over leaves the rows of the other alone',
    async () => {
      const db = await database();
      await generations(db, 50, 4000);
      // The first process waits in its preSql for a lock, and the second does not, since the gate is then open.
      const lock = await db.connect();
      await lock.query(`select get_lock('${db.name}', 0), get_lock('${db.name}_gate', 0)`);
      const write = {
        preSql: [`do if(is_used_lock('${db.name}_gate') is not null, get_lock('${db.name}', 100), 0)`],
      };
      const stale = copy(db, {
        write: { ...REPLACE, ...write, batchSize: 50 },
        setting: { resume: true },
        env: { DATAX_STATE_DIR: tempDir() },
      });
      const waiting = `select id from information_schema.processlist where db = '${db.name}' and state = 'User lock'`;
      await eventually(async () => expect(await column(db, waiting)).toHaveLength(1));
      await lock.query(`select release_lock('${db.name}_gate')`);
      const rival = await loading(db, { resume: true }, write);
      await lock.query(`select release_lock('${db.name}')`);
      expect((await stale).report.error.code).toBe('BUSY');
      await kill(rival);
      await copied(db, { write: { ...REPLACE, ...write }, setting: { resume: true } });
      expect(await stateOf(db)).toBe('4000:2:2');
    },
  );

  test.runIf(kind === 'postgresql').each([true, false])(
    'a swap whose reply is lost is not said to have failed, with resume %s',
    async (resume) => {
      const db = await database();
      await generations(db, 50, MANY);
      let isSwapping = false;
      const proxy = await startProxy(server, (chunk) => {
        if (!isSwapping && chunk.includes('ACCESS EXCLUSIVE')) {
          isSwapping = true;
          void proxy.drop({ afterClientSends: /COMMIT\b/ });
        }
        return chunk;
      });
      const write = { ...REPLACE, port: proxy.port, urlOptions: plain };
      const { code, output } = await copy(db, { write, setting: { resume } });
      expect([code, output, await stateOf(db), await stagingTables(db, kind)]).toEqual([
        resume ? 0 : 1,
        expect.stringContaining(resume ? 'whose reply was lost' : 'either all old rows or all new ones'),
        `${MANY}:2:2`,
        [],
      ]);
    },
  );

  test('a run with no new rows clears what an earlier one has staged', async () => {
    const db = await database();
    await db.run(
      'create table src (id int not null primary key, boss int)',
      'create table dst (id int not null primary key, boss int, foreign key (boss) references dst (id))',
      'insert into src values (1, 2), (2, null)',
    );
    const options = {
      read: { incremental: { column: 'id', lookback: 0 } },
      write: { urlOptions: plain ?? 'foreign_keys=true' },
    };
    const [stage] = (await copied(db, options)).output.match(/datax_stage_\w+/);
    await db.run(`create table ${stage} (id int)`);
    await copied(db, options);
    expect(await stagingTables(db, kind)).toEqual([]);
  });

  test.runIf(kind === 'postgresql')(
    'a copy that finds its staged rows taken by another says so',
    async () => {
      const db = await database();
      await generations(db, 50, 4000);
      const { finished } = await loading(db, { resume: true });
      const [stage] = await stagingTables(db, kind);
      await db.run(
        `delete from ${stage} where id = 1`,
        "update datax_progress set revision = revision + 1 where id like '%staging%'",
      );
      expect((await finished).stderr).toMatch(/BUSY.*has taken over its staged rows/);
    },
  );

  test('a run whose staged rows are gone or fewer is not published', async () => {
    const db = await database();
    await generations(db, 50, 4000);
    await kill(await loading(db, { resume: true }));
    const options = { write: REPLACE, setting: { resume: true } };
    const [stage] = await stagingTables(db, kind);
    await db.run(`delete from ${stage} where id = 1`);
    expect((await copy(db, options)).stderr).toContain('are 3999, though 4000 were written');
    await db.run(`drop table ${stage}`);
    expect([(await copy(db, options)).stderr, await stateOf(db)]).toEqual([
      expect.stringMatching(/are gone.*--restart/),
      '50:1:1',
    ]);
    await copied(db, { ...options, args: ['--restart'] });
    expect(await stateOf(db)).toBe('4000:2:2');
  });

  test.each([
    ['minRecords', { minRecords: 31 }, 'fewer than job.setting.minRecords'],
    ['a foreign key', {}, 'lack the one with id = 40'],
  ])(
    'under checkpoints, the run after one that failed for %s reads the source anew',
    async (_, setting, message) => {
      const db = await database();
      await generations(db, 50, 30);
      await db.run(
        'create table child (id int, foreign key (id) references dst (id))',
        'insert into child values (40)',
      );
      const write = { ...REPLACE, urlOptions: plain ?? 'foreign_keys=true' };
      const options = { write, setting: { resume: true, ...setting } };
      const { stderr, report } = await copy(db, options);
      expect([stderr, report.recordsWritten, await stagingTables(db, kind)]).toEqual([
        expect.stringContaining(message),
        0,
        [],
      ]);
      await fill(db, 'src', 45, 3);
      await copied(db, options);
      expect(await stateOf(db)).toBe('45:3:3');
    },
  );

  test('the load of another day leaves one that is under way alone', async () => {
    const db = await database();
    await generations(db, 50, 1000);
    const first = await loading(
      db,
      {},
      { replaceWhere: 'gen = 2 or id <= 40', writeMode: 'update' },
      { where: 'gen = 2' },
    );
    await db.run("insert into src values (5000, 3, 'a')");
    await copied(db, { read: { where: 'gen = 3' }, write: { ...REPLACE, replaceWhere: 'gen = 3' } });
    const { code, output } = await first.finished;
    expect([code, await stateOf(db)], output).toEqual([0, '1001:2:3']);
  });

  test('rows that refer to later ones are added exactly once, whatever step kills the job', async () => {
    const db = await database();
    await db.run(
      'create table src (id int primary key, boss int)',
      'create table dst (id int not null primary key, boss int, foreign key (boss) references dst (id))',
      `insert into src select n, 301 - n from ${sequence(300)}`,
    );
    const write = { urlOptions: plain ?? 'foreign_keys=true', batchSize: 100 };
    const options = { write, setting: { resume: true } };
    await sweepSteps({ every: kind === 'sqlite' ? 2 : 5, first: 1 }, async (step) => {
      await db.run('update dst set boss = null', 'delete from dst');
      const { signal } = await copy(db, { ...options, ...crashingAt(step) });
      const rerun = signal && (await copy(db, options));
      // A run that had finished is followed by a new one, which the key stops.
      if (rerun?.code) expect(rerun.stderr, `step ${step}`).toContain('as a row of the table has');
      if (rerun?.code) await copy(db, { ...options, read: { where: 'id < 0' }, args: ['--restart'] });
      expect(await count(db), `step ${step}`).toBe(300);
      return signal === 'SIGKILL';
    });
  });
});
