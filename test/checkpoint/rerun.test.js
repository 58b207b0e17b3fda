// A job that asks for no checkpoints, stopped and run again.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fileReader, folderWith } from '../files/helpers.js';
import { accountWith, machine } from '../nightly/helpers.js';
import { pluginFiles } from '../plugins/helpers.js';
import { job, tempDir } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampledOn } from '../support/sweep.js';
import {
  COLUMNS,
  describeServerTargets,
  expectExit,
  folderTarget,
  kill,
  paced,
  rows,
  sqliteTarget,
  tableTarget,
} from './helpers.js';

const TOTAL = 3000;
const CONSENT = { delivery: 'at-least-once' };

/** Gives the job for some settings. It is slow enough to be killed if they are `SLOW`. */
function loading(writer) {
  const reader = fileReader(folderWith({ 'a.csv': rows(0, TOTAL) }), { column: COLUMNS });
  return (setting) => job({ reader, writer, setting });
}
const SLOW = paced(500);

async function killOnceLoading(run, target, before = 0) {
  await target.waitForRows(before + 1);
  expect(await kill(run)).toBe(true);
  return run.finished;
}

async function expectStopped(result, target, offer = 'Run with --resume to finish it') {
  expectExit(result, 1);
  expect(result.report.error).toEqual({ code: 'STATE', message: expect.stringContaining(offer) });
  expect(result.stderr).toContain('--restart');
  const ids = await target.ids();
  expect(new Set(ids).size).toBe(ids.length);
  return {
    inTarget: ids.length,
    stated: Number(/committed ([\d,]+) row/.exec(result.stderr)[1].replace(',', '')),
  };
}

function appendingTests(newTarget) {
  test('stops, says how many rows are committed, and is finished by --resume', async () => {
    const [target, here] = [await newTarget(), machine()];
    const content = loading(target.writer());
    const { stdout } = await killOnceLoading(here.start(content(SLOW)), target);
    expect(stdout.match(/Checkpoints are kept in the target/g)).toHaveLength(1);
    // The ledger is in the target, so another machine knows too.
    const { inTarget, stated } = await expectStopped(await machine().run(content()), target);
    expect(stated).toBe(inTarget);
    expect((await here.command('check', content())).stdout).toMatch(/^FAILED[^]*--resume/);
    expectExit(await here.run(content(), '--resume'));
    await target.expectAll(TOTAL);
    expectExit(await here.run(content()));
    expect(await target.ids()).toHaveLength(2 * TOTAL);
  });
}

describeServerTargets('a rerun of a job that appends', appendingTests);

describe('a rerun of a job that appends (SQLite)', () => {
  appendingTests(sqliteTarget);

  test.each([
    ['--restart', {}, ['--restart']],
    ['"resume": false', { resume: false }, []],
  ])('starts again with %s, and leaves no unfinished run', async (_, setting, args) => {
    const [target, here] = [await sqliteTarget(), machine()];
    const content = loading(target.writer());
    await killOnceLoading(here.start(content(SLOW)), target);
    const { length } = await target.ids();
    expectExit(await here.run(content(setting), ...args));
    expectExit(await here.run(content()));
    expect(await target.ids()).toHaveLength(length + 2 * TOTAL);
  });

  test('is divided for all its channels, though only one can write', async () => {
    const target = await sqliteTarget();
    const reader = {
      name: 'streamreader',
      parameter: { sliceRecordCount: 2, column: [{ value: 0 }, { value: 'é😀 0' }] },
    };
    expectExit(
      await machine().run(job({ reader, writer: target.writer(), setting: { speed: { channel: 3 } } })),
    );
    expect(await target.ids()).toHaveLength(6);
  });

  test('stops though its preSql clears another table, and with no state folder', async () => {
    const [target, here] = [await sqliteTarget(), machine('/dev/null/state')];
    await target.db.run('create table log (v int)');
    const content = loading(target.writer({ preSql: ['delete from log'] }));
    await killOnceLoading(here.start(content(SLOW)), target);
    await expectStopped(await here.run(content()), target);
    expectExit(await here.run(content(), '--resume'));
    await target.expectAll(TOTAL);
  });

  test('does not repeat an earlier entry, which may clear what the later one has written', async () => {
    const [target, here] = [await sqliteTarget(), machine()];
    await target.db.run('create table first (id bigint, note text)');
    const content = loading(target.writer());
    const clearing = target.writer({ table: 'first', preSql: ['delete from first', 'delete from t'] });
    const reader = fileReader(folderWith({ a: rows(0, 2) }), { column: COLUMNS });
    const both = (setting) => {
      const whole = content({ ...setting, runAllContent: true });
      whole.job.content.unshift({ reader, writer: clearing });
      return whole;
    };
    await killOnceLoading(here.start(both(SLOW)), target);
    await expectStopped(await here.run(both()), target);
    expectExit(await here.run(both(), '--resume'));
    await target.expectAll(TOTAL);
    expectExit(await here.run(both()));
    await target.expectAll(TOTAL);

    await target.db.run('delete from t');
    await killOnceLoading(here.start(both(SLOW)), target);
    expect((await machine().run(both(), '--resume')).stderr).toContain('has cleared its target again');
  });
});

describeEachServer('a target that cannot keep checkpoints', (server) => {
  test.each([
    ['MyISAM', (db) => db.run('alter table t engine = MyISAM').then(() => ({}))],
    ['a view', (db) => db.run('create view v as select * from t').then(() => ({ table: 'v' }))],
    ['an account without CREATE', (db) => accountWith(server, db, 'insert')],
  ])('%s still loads, and a note stops the rerun', async (_, arrange) => {
    sampledOn(server, 'mariadb');
    const [target, here] = [await tableTarget(await server.database()), machine()];
    const content = loading(target.writer(await arrange(target.db)));
    const { stdout } = await killOnceLoading(here.start(content(SLOW)), target);
    expect(stdout).toMatch(/Checkpoints are kept in \/.*, since (\w is a view|cannot \w+ datax_progress)/);
    const { inTarget, stated } = await expectStopped(await here.run(content()), target, '"at-least-once"');
    expect(stated).toBeLessThanOrEqual(inTarget);
    expect((await here.run(content(), '--resume')).stderr).toContain('"at-least-once"');
    expectExit(await here.run(content(CONSENT), '--resume'));
    expect(new Set(await target.ids()).size).toBe(TOTAL);

    await target.db.run('delete from t');
    await killOnceLoading(here.start(content(SLOW)), target);
    await target.db.run('delete from t');
    expectExit(await here.run(content(), '--restart'));
    await target.expectAll(TOTAL);
    const homeless = await machine('/dev/null/state').run(content());
    expect([homeless.code, homeless.report.warnings.join()]).toEqual([
      0,
      expect.stringContaining('No checkpoints'),
    ]);
    expect(await target.db.query("show tables like 'datax%'")).toEqual([]);
  });
});

describe('a job that simply starts again creates nothing in its target', () => {
  test.each([
    ['clears', { preSql: ['delete from t'] }],
    ['upserts', { writeMode: 'replace' }],
  ])('one that %s', async (_, parameter) => {
    const [target, here] = [await sqliteTarget(), machine()];
    await target.db.run('drop table t', 'create table t (id integer primary key, note text)');
    const content = loading(target.writer(parameter));
    await killOnceLoading(here.start(content(SLOW)), target);
    expectExit(await here.run(content()));
    await target.expectAll(TOTAL);
    expect(await target.db.query('select name from sqlite_master')).toEqual([['t']]);
  });

  test('one that stages its files, unless a run with checkpoints has committed some', async () => {
    const [target, here] = [folderTarget(), machine()];
    const content = loading(target.writer());
    expectExit(await here.run(content()));
    expect(readdirSync(target.folder)).toHaveLength(1);
    await killOnceLoading(here.start(content(SLOW), '--resume'), target, TOTAL);
    expect((await here.run(content())).stderr).toContain('Run with --resume to finish it');
    expectExit(await here.run(content(), '--resume'));
    expect(await target.ids()).toHaveLength(2 * TOTAL);
  });
});

describe('plugins', () => {
  /** A machine with this plugin, which is named `p`. */
  function withPlugin(type, code) {
    const args = ['--plugin-dir', folderWith(pluginFiles('p', type, code))];
    const here = machine();
    return {
      run: (content, ...more) => here.run(content, ...args, ...more),
      start: (content, ...more) => here.start(content, ...args, ...more),
    };
  }
  const COLUMNS_CODE = "columns: [{ name: 'id', type: 'long' }, { name: 'note', type: 'string' }]";
  const pageCode = (position) => `{ rows: [[page, 'é😀 ' + page]], position: ${position} }`;
  const quietAfter = (pages, position = 'page + 1') => `() => ({ ${COLUMNS_CODE}, async *read(_, task) {
    for (let page = task.checkpoint?.from ?? 0; page < ${pages}; page++) yield ${pageCode(position)};
    console.log('quiet');
    if (!task.checkpoint?.from) await new Promise(() => setInterval(() => {}, 1000));
  } })`;
  const fromPlugin = (target, setting) => job({ reader: { name: 'p' }, writer: target.writer(), setting });

  test('a simple writer is stopped by a note, and hears of a run that fails', async () => {
    const path = JSON.stringify(join(tempDir(), 'lines'));
    const here = withPlugin(
      'writer',
      `async () => { const { appendFileSync } = await import('node:fs'); return {
        open: () => ({ write(batch) { appendFileSync(${path}, 'rows '); throw new datax.DataxError('IO', 'full'); } }),
        abort: () => appendFileSync(${path}, 'aborted '),
      } }`,
    );
    const content = loading({ name: 'p' })();
    expect((await here.run(content)).stderr).toContain('full');
    expect((await here.run(content)).stderr).toMatch(/committed 0 row\(s\), and perhaps more/);
    expect(readFileSync(JSON.parse(path), 'utf8')).toMatch(/^rows (aborted )+$/);
  });

  test.each([
    ['with positions', 'page + 1', 0],
    ['without positions', 'undefined', 1],
  ])('the rows of a reader %s are committed when it goes quiet', async (_, position, resumedCode) => {
    const [target, here] = [await sqliteTarget(), withPlugin('reader', quietAfter(5, position))];
    const run = here.start(fromPlugin(target));
    await target.waitForRows(5);
    await kill(run);
    expect(await expectStopped(await here.run(fromPlugin(target)), target, '--resume')).toEqual({
      inTarget: 5,
      stated: 5,
    });
    expectExit(await here.run(fromPlugin(target), '--resume'), resumedCode);
    await target.expectAll(5);
  });

  test('SIGTERM commits the rows in hand, long before they are due', async () => {
    const source = `{ policy: { commit: { seconds: 3600 } }, waiting: async () => ({ count: 1, estimatedRows: 0 }),
      take: async () => [{ name: 'a', read: reader.read.bind(null, {}) }] }`;
    const code = `() => { const reader = (${quietAfter(5)})(); return { ...reader, source: ${source} }; }`;
    const [target, here] = [await sqliteTarget(), withPlugin('reader', code)];
    const run = here.start(fromPlugin(target));
    await run.waitFor(/quiet/);
    expect(await target.ids()).toEqual([]);
    run.child.kill('SIGTERM');
    const { code: status, report } = await run.finished;
    expect([status, report.recordsWritten]).toEqual([143, 5]);
    await target.expectAll(5);
  });

  test.each([
    ['a table', sqliteTarget, {}],
    ['a table, with "resume": false', sqliteTarget, { resume: false }],
    ['files', folderTarget, {}],
  ])(
    'a reader that fails on every fourth request finishes into %s, and asks for each page once',
    async (_, newTarget, setting) => {
      const here = withPlugin(
        'reader',
        `() => { let requests = 0; return { ${COLUMNS_CODE}, async *read(_, task) {
        for (let page = task.checkpoint?.from ?? 0; page < 7; page++) {
          if (requests++ % 4 === 0) throw new datax.DataxError('IO', 'HTTP 503', { transient: true });
          console.log('served ' + page);
          yield ${pageCode('page + 1')};
        }
      } } }`,
      );
      const target = await newTarget();
      const result = await here.run(fromPlugin(target, setting));
      expectExit(result);
      expect(result.stdout.match(/(?<=^served )\d/gm).join('')).toBe('0123456');
      await target.expectAll(7);
    },
  );

  test('a reader that ignores its position after an error fails, instead of repeating rows', async () => {
    const here = withPlugin(
      'reader',
      `() => ({ ${COLUMNS_CODE}, async *read() {
        for (let page = 0; page < 2; page++) yield ${pageCode('page + 1')};
        throw new datax.DataxError('IO', 'HTTP 503', { transient: true });
      } })`,
    );
    const target = await sqliteTarget();
    expect((await here.run(fromPlugin(target))).stderr).toContain('did not start after task.checkpoint.from');
    await target.expectAll(2);
  });

  test("a source's split that never ends goes on from its position in the next run", async () => {
    const here = withPlugin(
      'reader',
      `() => { const waiting = [{ name: 'partition 0', complete: async () => ({ done: false }), *read({ checkpoint }) {
        const from = checkpoint.from ?? 0;
        for (let page = from; page < from + 3; page++) yield ${pageCode('page + 1')};
      } }];
      return { ${COLUMNS_CODE}, read: () => [],
        source: { policy: {}, waiting: async () => ({ count: 1, estimatedRows: 3 }), take: async () => waiting.splice(0) } } }`,
    );
    const target = await tableTarget(createSqliteDatabase());
    for (const total of [3, 6]) {
      expectExit(await here.run(fromPlugin(target)));
      await target.expectAll(total);
    }
  });
});
