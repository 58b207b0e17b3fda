// Simple plugins in a job that asks for no checkpoints, stopped and run again.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../files/helpers.js';
import { machine } from '../nightly/helpers.js';
import { pluginFiles } from '../plugins/helpers.js';
import { job, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { eventually, expectExit, folderTarget, kill, range, sqliteTarget, tableTarget } from './helpers.js';
import { expectStopped, killOnceLoading, loading, SLOW, TOTAL } from './reruns.js';

describe('plugins', () => {
  /** A machine with this plugin, which is named `p`. */
  function withPlugin(type, code, manifest) {
    const args = ['--plugin-dir', folderWith(pluginFiles('p', type, code, manifest))];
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
    if (!process.argv.includes('--resume')) await new Promise(() => setInterval(() => {}, 1000));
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

  test('a writer with tokens starts again under "resume": false, and leaves no run to resume', async () => {
    const folder = tempDir();
    const here = withPlugin(
      'writer',
      `async () => { const fs = await import('node:fs'); const folder = ${JSON.stringify(folder)}; return {
        delivery: () => 'token',
        checkpoint: () => ({ hasArrived: async (token) => fs.existsSync(folder + '/' + token) }),
        open() { const ids = []; return {
          write: (batch) => void ids.push(...[...batch.rows()].map(([id]) => Number(id))),
          flush(token = crypto.randomUUID()) {
            fs.writeFileSync(folder + '.part', JSON.stringify(ids.splice(0)));
            fs.renameSync(folder + '.part', folder + '/' + token);
          },
        } },
      } }`,
    );
    const ids = () =>
      readdirSync(folder).flatMap((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')));
    const content = loading({ name: 'p' });
    const run = here.start(content(SLOW));
    await eventually(() => expect(ids()).not.toEqual([]));
    await kill(run);
    const first = ids();
    expect((await here.run(content())).stderr).toContain('Run with --resume to finish it');
    expectExit(await here.run(content({ resume: false })));
    expectExit(await here.run(content(), '--resume'));
    expect(ids().sort()).toEqual([...first, ...range(0, TOTAL), ...range(0, TOTAL)].sort());
  });

  test.each([
    ['with positions', 'page + 1'],
    ['without positions', 'undefined'],
  ])('the rows of a reader %s are committed when it goes quiet', async (_, position) => {
    const [target, here] = [await sqliteTarget(), withPlugin('reader', quietAfter(5, position))];
    const run = here.start(fromPlugin(target));
    await target.waitForRows(5);
    await kill(run);
    expect(await expectStopped(await here.run(fromPlugin(target)), target, '--resume')).toEqual({
      inTarget: 5,
      stated: 5,
    });
    expectExit(await here.run(fromPlugin(target), '--resume'));
    await target.expectAll(5);
  });

  test("a reader's secret is stored neither with its splits nor with its positions, and may change", async () => {
    const here = withPlugin(
      'reader',
      `({ options: { token } }) => ({ ${COLUMNS_CODE}, splits: () => [{ url: 'feed?key=' + encodeURIComponent(token) }],
      async *read({ url }, { checkpoint: { from } }) {
        console.log('knows ' + [url.endsWith(encodeURIComponent(token)), from?.token === token]);
        yield { rows: [[from ? 1 : 0, from ? 'é😀 1' : 'é😀 0']], position: { token } };
        if (!from) await new Promise(() => setInterval(() => {}, 1000));
      } })`,
      { options: { type: 'object', properties: { token: { type: 'string', secret: true } } } },
    );
    const target = await sqliteTarget();
    const content = (token) => job({ reader: { name: 'p', parameter: { token } }, writer: target.writer() });
    await killOnceLoading(here.start(content('Plum/4471')), target);
    expect((await target.db.query('select state from datax_progress')).join()).toMatch(
      /^(?!.*Plum).*feed\?key=/,
    );
    const resumed = await here.run(content('Pear 9082'), '--resume');
    expect(resumed.stdout).toContain('knows true,true');
    await target.expectAll(2);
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

  test('a writer that fails in every attempt is given up after retrySec, though its reader gets further', async () => {
    const here = withPlugin(
      'writer',
      `() => ({ checkpoint: () => ({ hasArrived: () => false }),
        open: () => ({ write() { throw new datax.DataxError('IO', 'locked', { transient: true }); }, flush() {} }) })`,
    );
    const { stderr } = await here.run(loading({ name: 'p' })({ retrySec: 1 }));
    expect(stderr).toContain('It was tried for 1 s');
  });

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
      return { ${COLUMNS_CODE},
        source: { policy: {}, waiting: async () => ({ count: 1, estimatedRows: 3 }), take: async () => waiting.splice(0) } } }`,
    );
    const target = await tableTarget(createSqliteDatabase());
    for (const total of [3, 6]) {
      expectExit(await here.run(fromPlugin(target)));
      await target.expectAll(total);
    }
  });
});
