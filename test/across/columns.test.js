import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { copied, copy, count, tables } from '../support/copy.js';
import { job, runDatax, tempDir } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';
import { describeEachTarget, lines } from './targets.js';

describeEachTarget('pairing columns', ({ kind, database }) => {
  async function swapped(targetColumns = 'family text, given text') {
    const db = await database();
    await tables(db, 'given text, family text', "('Ada', 'Byron')", targetColumns);
    return db;
  }

  test.each([
    ['*', {}],
    ['a list', { column: ['given', 'family'] }],
    ['a query', { querySql: 'select given as "GIVEN", family from src' }],
  ])('%s goes into * by name', async (_, read) => {
    const db = await swapped();
    await copied(db, { read, setting: { verify: 'checksum' } });
    expect(await lines(db, 'select given, family from dst')).toEqual(['Ada:Byron']);
  });

  test.each([
    ['csv', 'given,family\nAda,Byron\n', { skipHeader: true }],
    ['jsonl', '{"given":"Ada","family":"Byron"}\n', {}],
  ])('the named columns of %s go into * by name', async (fileFormat, text, options) => {
    const db = await swapped();
    const path = join(tempDir(), 'people');
    writeFileSync(path, text);
    const reader = { name: 'txtfilereader', parameter: { path, fileFormat, column: ['*'], ...options } };
    const { code, output } = await runDatax(job({ reader, writer: db.writer({ table: 'dst' }) }));
    expect(code, output).toBe(0);
    expect(await lines(db, 'select given, family from dst')).toEqual(['Ada:Byron']);
  });

  test('a file reader without a list is refused by a list in another order', async () => {
    const db = await swapped();
    const path = join(tempDir(), 'people');
    writeFileSync(path, '{"given":"Ada","family":"Byron"}\n');
    const reader = { name: 'txtfilereader', parameter: { path, fileFormat: 'jsonl' } };
    const { stderr } = await runDatax(
      job({ reader, writer: db.writer({ table: 'dst', column: ['family', 'given'] }) }),
    );
    expect(stderr).toContain('would land in another column');
  });

  test.each([
    ['into *', 'family text, other text', {}],
    ['from *', undefined, { column: ['family', 'given'] }],
    ["from a query's *", undefined, { column: ['family', 'given'] }, { querySql: 'select * from src' }],
    ['from t.*', undefined, { column: ['family', 'given'] }, { column: ['src.*'] }],
  ])('a shared name in another place is refused %s', async (_, targetColumns, write, read = {}) => {
    const db = await swapped(targetColumns);
    const { code, stderr } = await copy(db, { read, write });
    expect([code, stderr, await count(db)]).toEqual([
      1,
      expect.stringContaining('would land in another column'),
      0,
    ]);
  });

  test.each([
    [
      'two lists',
      undefined,
      { read: { column: ['given', 'family'] }, write: { column: ['family', 'given'] } },
    ],
    [
      'the list of a query and a list',
      undefined,
      {
        read: { querySql: 'select given, family from (select * from src) s where 2 * 1 = 2' },
        write: { column: ['family', 'given'] },
      },
    ],
    ['other names', 'a text, family text', {}],
  ])('%s pair by position', async (_, targetColumns, options) => {
    const db = await swapped(targetColumns);
    await copied(db, options);
    expect(await lines(db, 'select * from dst')).toEqual(['Ada:Byron']);
  });

  test('a generated column takes no values that the source stores', async () => {
    const db = await database();
    await tables(db, 'a int, g int', '(1, 5)', 'a int, g int generated always as (a * 2) stored');
    expect((await copy(db)).stderr).toContain('would be lost');
    await copied(db, { read: { column: ['a'] } });
    await copied(db, { read: { table: 'dst' }, write: { table: 'copy', createTable: true } });
    expect(await lines(db, 'select * from copy')).toEqual(['1:2']);
  });

  test('a generated column takes no values from a file, a query or a transformer', async () => {
    const db = await database();
    await tables(db, 'a int, g int generated always as (a * 2) stored');
    await db.run('insert into src (a) values (1)');
    const path = join(tempDir(), 'rows');
    writeFileSync(path, '1,5\n');
    const writer = db.writer({ table: 'dst' });
    const transformer = [{ name: 'dx_map', parameter: { columnIndex: 1, paras: ['+', '3'] } }];
    for (const source of [
      { reader: { name: 'txtfilereader', parameter: { path } } },
      { reader: db.reader({ querySql: 'select a, 5 as g from src' }) },
      { reader: db.reader({ table: 'src' }), transformer },
    ])
      expect((await runDatax(job({ ...source, writer }))).stderr).toContain('would be lost');
    await copied(db);
    await copied(db, { transformer: [{ name: 'dx_js', parameter: { code: 'return record;' } }] });
    expect(await lines(db, 'select * from dst')).toEqual(['1:2', '1:2']);
  });

  const tooLong = { mysql: 'n'.repeat(65), postgresql: 'é'.repeat(32), sqlite: 'sqlite_n' }[kind];
  test('createTable refuses a name that the database would cut or turn down, even in a dry run', async () => {
    const db = await swapped();
    const write = { table: tooLong, createTable: true };
    expect((await copy(db, { write, setting: { dryRun: true } })).stderr).toContain(
      `the table name "${tooLong}"`,
    );
    if (kind === 'sqlite') return;
    const { stderr } = await copy(db, { write: { ...write, table: 'fresh', column: ['a', tooLong] } });
    expect(stderr).toContain(`the column name "${tooLong}"`);
  });
});

describeEachServer('pairing columns', (server) => {
  test.each([
    ['has', 'k int, tag int invisible', '1:2'],
    ['lacks', 'k int', '1:7'],
  ])('* takes an invisible column as the source %s it', async (_, columns, stored) => {
    const db = await server.database();
    await tables(db, columns, null, 'tag int not null default 7 invisible, k int');
    await db.run(
      columns.includes('tag') ? 'insert into src (k, tag) values (1, 2)' : 'insert into src values (1)',
    );
    await copied(db, { setting: { verify: 'checksum' } });
    expect(await lines(db, 'select k, tag from dst')).toEqual([stored]);
  });
});
