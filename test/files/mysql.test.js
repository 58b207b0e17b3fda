import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { job, runDatax, tempDir } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';
import { fileReader, fileWriter, folderWith, textsIn } from './helpers.js';

describeEachServer('files and tables', (server) => {
  test('tinyint(1) and wide decimals go out to CSV and back with every digit', async () => {
    const [db, out] = [await server.database(), tempDir()];
    const rows = [
      ['0', '12345678901234567890.123456789012'],
      ['1', '-0.000000000001'],
      ['5', '0.000000000000'],
      ['-3', '1.500000000000'],
    ];
    await db.run('create table a (t tinyint(1), d decimal(38,12))', 'create table b like a');
    await db.query('insert into a values ?', [rows]);
    await runDatax(
      job({ reader: db.reader({ table: 'a' }), writer: fileWriter(out, { fileFormat: 'csv' }) }),
    );
    expect(textsIn(out)).toEqual([rows.map((row) => `${row}\n`).join('')]);
    const column = [
      { index: 0, type: 'long' },
      { index: 1, type: 'double' },
    ];
    await runDatax(job({ reader: fileReader(out, { column }), writer: db.writer({ table: 'b' }) }));
    expect(await db.query('select * from b')).toEqual(rows);
  });

  test('a wrongly declared file fails before preSql runs', async () => {
    const db = await server.database();
    await db.run('create table t (id int, v text)', "insert into t values (1, 'old')");
    const writer = db.writer({ table: 't', preSql: ['delete from t'] });
    const { code } = await runDatax(
      job({ reader: fileReader(folderWith({ a: '1,a\n', b: '2;b\n' }), { fieldDelimiter: ',' }), writer }),
    );
    expect([code, await db.query('select v from t')]).toEqual([1, [['old']]]);
  });

  test('for an upsert the files are one task, so the last row wins', async () => {
    const db = await server.database();
    await db.run('create table t (id int primary key, v text)');
    const reader = fileReader(folderWith({ a: '1,early\n'.repeat(20_000), b: '1,last\n' }));
    const writer = db.writer({ table: 't', writeMode: 'update' });
    const { report } = await runDatax(job({ reader, writer, setting: { speed: { channel: 2 } } }));
    expect([report.tasks.length, await db.query('select v from t')]).toEqual([1, [['last']]]);
  });

  test('a row that the table rejects is fixed in the dirty file and loaded', async () => {
    const [db, dirtyFile] = [await server.database(), join(tempDir(), 'dirty.jsonl')];
    await db.run('create table t (id int, v varchar(3))');
    const [writer, setting] = [db.writer({ table: 't' }), { errorLimit: { record: 1 }, dirtyFile }];
    await runDatax(job({ reader: fileReader(folderWith({ a: '1,"a\nb"\n2,too long\n' })), writer, setting }));
    const entry = readFileSync(dirtyFile, 'utf8');
    expect(JSON.parse(entry)).toMatchObject({ side: 'writer', origin: { line: 3 } });
    writeFileSync(dirtyFile, entry.replace('"too long"', '"ok"'));
    await runDatax(job({ reader: fileReader(dirtyFile, { fileFormat: 'dirty' }), writer }));
    expect(await db.query('select * from t order by id')).toEqual([
      ['1', 'a\nb'],
      ['2', 'ok'],
    ]);
  });

  test.each([
    ['instant', '2024-01-01 20:00:00.5'],
    ['date', '2024-01-01T20:00:00.5Z'],
  ])('a dirty row keeps its %s, whatever zone the machine has', async (type, text) => {
    const [db, dirtyFile] = [await server.database(), join(tempDir(), 'dirty.jsonl')];
    await db.run('create table t (v varchar(3), at timestamp(1) null)');
    const [writer, setting] = [db.writer({ table: 't' }), { errorLimit: { record: 1 }, dirtyFile }];
    const column = [
      { index: 0, type: 'string' },
      { index: 1, type },
    ];
    const reader = fileReader(folderWith({ a: `ok,${text}\ntoo long,${text}\n` }), { column });
    const env = { TZ: 'Asia/Kathmandu' };
    await runDatax(job({ reader, writer, setting }), { env });
    writeFileSync(dirtyFile, readFileSync(dirtyFile, 'utf8').replace('"too long"', '"ok"'));
    await runDatax(job({ reader: fileReader(dirtyFile, { fileFormat: 'dirty' }), writer }), { env });
    expect(await db.query('select count(at), count(distinct at) from t')).toEqual([['2', '1']]);
  });

  test('values and names in the sql format stay text', async () => {
    const [db, out] = [await server.database(), tempDir()];
    await db.run('create table t (`a`` b` text)');
    const values = ["\\'); drop table t; -- ", 'a\0\r\x1a"', null];
    const reader = fileReader(folderWith({ a: values.map((v) => JSON.stringify({ v })).join('\n') }), {
      fileFormat: 'jsonl',
    });
    await runDatax(
      job({
        reader,
        writer: fileWriter(out, { fileFormat: 'sql', table: 't', header: ['a` b'], quoteChar: '`' }),
      }),
    );
    await db.run(...textsIn(out)[0].trimEnd().split('\n'));
    expect((await db.query('select * from t')).flat()).toEqual(values);
  });
});
