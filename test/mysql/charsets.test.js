import { expect, test } from 'vitest';
import { copied, tables, writePaths } from '../support/copy.js';
import { job, runDatax } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';

// In each, two codes that are one character in Unicode.
const TWINS = {
  sjis: ['5C', '815F'],
  cp932: ['ED40', 'FA5C'],
  ujis: ['8FA2B7', '7E'],
  eucjpms: ['8FA2B7', 'A1C1'],
  big5: ['A15A', 'A1C3'],
  tis620: ['A0', 'FF'],
  armscii8: ['A4', '29'],
};
const SETS = Object.keys(TWINS);
const COLUMNS = `id int primary key, ${SETS.map((set) => `${set} varchar(9) character set ${set}`)}`;
const ROWS = [
  ([a]) => `x'${a}'`,
  ([, b]) => `x'${b}'`,
  ([a, b]) => `x'${a}${b}0927${a}'`,
  () => "''",
  () => 'null',
]
  .map((cell, id) => `(${id}, ${Object.values(TWINS).map(cell)})`)
  .join();
const bytesIn = (db, table) =>
  db.query(`select ${SETS.map((set) => `hex(${set})`)} from ${table} order by id`);

describeEachServer('codes that share a character', (server) => {
  test.each([
    ...writePaths(server).map(([name, urlOptions]) => [name, { write: { urlOptions } }]),
    ['an upsert with checkpoints', { write: { writeMode: 'update' }, args: ['--resume'] }],
    ['querySql', { read: { querySql: 'select * from src' }, setting: { verify: 'checksum' } }],
    ['createTable', { write: { table: 'new_@table', createTable: true } }, 'new_src'],
  ])('keep their bytes in the same character set, by %s', async (_, options, target = 'dst') => {
    const db = await server.database();
    await tables(db, COLUMNS, ROWS);
    await copied(db, options);
    expect(await bytesIn(db, target)).toEqual(await bytesIn(db, 'src'));
  });

  test('keep their bytes beside a column that a transformer works on', async () => {
    const db = await server.database();
    await tables(
      db,
      'a text character set cp932, b text character set cp932',
      "(x'ED40', x'ED40'), ('x', 'y')",
    );
    const transformer = [{ name: 'dx_filter', parameter: { columnIndex: 1, paras: ['!=', '纊'] } }];
    const [reader, writer] = [db.reader({ table: 'src' }), db.writer({ table: 'dst' })];
    const { code } = await runDatax(job({ reader, writer, transformer }));
    expect([code, await db.query('select hex(a), b from dst')]).toEqual([0, [['ED40', '纊']]]);
  });

  test('are characters for a column in another set', async () => {
    const db = await server.database();
    const declare = (second) => `a text character set cp932, b text character set ${second}`;
    await tables(db, declare('cp932'), "(x'ED40', x'ED40')", declare('utf8mb4'));
    await copied(db);
    expect(await db.query('select hex(a), b from dst')).toEqual([['ED40', '纊']]);
  });
});
