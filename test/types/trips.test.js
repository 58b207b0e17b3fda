// Names, keys and bytes on their way between files and tables.

import { describe, expect, test } from 'vitest';
import { DATABASES, workIn } from './helpers.js';

const QUESTION = 'In a row of three seats, who should get to use the two arm rests? 😀 ';

for (const [title, create] of Object.entries(DATABASES))
  describe.skipIf(!create)(title, () => {
    test('bytes come back from JSON Lines, and from CSV as base64', async () => {
      const db = await create();
      const type = title === 'PostgreSQL' ? 'bytea' : 'blob';
      for (const table of ['a', 'b']) await db.run(`create table ${table} (id int, v ${type}, s text)`);
      const lines = '{"id":1,"v":"AP8=","s":"AP8="}\n{"id":2,"v":"","s":""}\n{"id":3,"v":null,"s":null}\n';
      const { copy, text } = workIn({ 'a.jsonl': lines });
      await copy('a.jsonl', db.at, '--verify');
      await copy(db.at, '--table', 'a', 'b.csv', '--set', 'writer.byteEncoding=base64');
      await copy('b.csv', db.at, '--set', 'reader.byteEncoding=base64');
      await copy(db.at, '--table', 'b', 'back.jsonl');
      expect(text('back.jsonl')).toBe(lines);
    });

    test('a header that the database would turn down is made to fit, and found again in another order', async () => {
      const db = await create();
      const { copy, text } = workIn({
        'a.csv': `xmin,"${QUESTION}Ann","${QUESTION}Bob"\n1,2,3\n`,
        'b.csv': `xmin,"${QUESTION}Bob","${QUESTION}Ann"\n4,6,5\n`,
      });
      const { output } = await copy('a.csv', db.at, '--verify');
      expect(/is created as "In a row of .*_[0-9a-f]{6}"/.test(output)).toBe(title !== 'SQLite');
      await copy('b.csv', db.at, '--table', 'a', '--mode', 'append');
      await copy(db.at, '--table', 'a', 'back.csv');
      expect(text('back.csv').split('\n').slice(1)).toEqual(['1,2,3', '4,5,6', '']);
    });

    test.skipIf(title === 'SQLite')('a JSON column that exists keeps strings as strings', async () => {
      const db = await create();
      await db.run('create table a (id int, j json)');
      const lines = '{"id":1,"j":"123"}\n{"id":2,"j":"s"}\n{"id":3,"j":123}\n{"id":4,"j":[true]}\n';
      const { copy, text } = workIn({ 'a.jsonl': lines });
      await copy('a.jsonl', db.at, '--verify');
      await copy(db.at, '--table', 'a', 'back.jsonl');
      expect(text('back.jsonl')).toBe(lines);
    });

    test("by position, a file with some of a table's columns is told how to fill those", async () => {
      const db = await create();
      await db.run('create table a (id int, x int, y int)');
      const { copy, run, text } = workIn({ 'a.csv': 'y,x\n1,2\n' });
      const { stderr } = await run('copy', 'a.csv', db.at, '--set', 'writer.matchByName=false');
      const [, list] = /the writer "column": (\[.*\])/.exec(stderr);
      await copy('a.csv', db.at, '--set', `writer.column=${list}`);
      await copy(db.at, '--table', 'a', 'back.csv');
      expect(text('back.csv')).toBe('id,x,y\n,2,1\n');
    });

    test('keys that differ only in their last zeros stay apart', async () => {
      const db = await create();
      const { copy, text } = workIn({ 'a.csv': 'version,n\n1.1,1\n1.10,2\n' });
      await copy('a.csv', db.at, '--key', 'version');
      await copy(db.at, '--query', 'select * from a order by n', 'back.csv');
      expect(text('back.csv')).toBe(text('a.csv'));
    });
  });

test('a repeated name is numbered with a warning', async () => {
  const { copy, text } = workIn({ 'a.csv': 'x,X\n1,2\n' });
  expect((await copy('a.csv', 'b.jsonl')).output).toContain('"X" is read as "X_2"');
  expect(text('b.jsonl')).toBe('{"x":1,"X_2":2}\n');
});
