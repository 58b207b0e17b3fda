// `datax copy` to and from each database.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { eventually } from '../checkpoint/helpers.js';
import { runCommand, tempDir } from '../support/datax.js';
import { startOwnProcess } from '../support/processes.js';
import { sampleMysqlRepeats } from '../support/sweep.js';
import { DATABASES, PASSWORDS } from '../types/helpers.js';

for (const [title, create] of Object.entries(DATABASES))
  describe.skipIf(!create)(title, () => {
    sampleMysqlRepeats({ flavor: title.split(' ')[0].toLowerCase() });

    /** A source with three orders, and a target without tables. */
    async function setUp() {
      const [source, target, cwd] = [await create(), await create(), tempDir()];
      await source.run(
        'create table orders (id int primary key, version int not null, note varchar(20))',
        "insert into orders values (1, 1, null), (2, 2, ''), (3, 3, 'null')",
      );
      const run = (args) => runCommand(args, { cwd, env: PASSWORDS });
      return {
        source,
        target,
        cwd,
        run,
        orders: ['copy', source.at, target.at, '--table', 'orders'],
        notes: async (table = 'orders') =>
          (await target.query(`select note from ${table} order by id`)).flat(),
        async succeeds(...args) {
          const { code, stdout, output } = await run(args);
          expect(code, output).toBe(0);
          return stdout;
        },
      };
    }

    test('NULL and the empty string survive a trip through CSV', async () => {
      const { source, target, cwd, succeeds, notes } = await setUp();
      await succeeds('copy', source.at, '--table', 'orders', 'a.csv');
      expect(readFileSync(join(cwd, 'a.csv'), 'utf8')).toBe('id,version,note\n1,1,\n2,2,""\n3,3,null\n');
      await succeeds('copy', 'a.csv', target.at, '--table', 'orders', '--verify');
      expect(await notes()).toEqual([null, '', 'null']);
    });

    test('a target with rows needs a mode', async () => {
      const { source, run, orders, succeeds, notes } = await setUp();
      await succeeds(...orders, '--where', 'id < 2');
      const { code, stderr } = await run([...orders, '--where', 'id = 2']);
      expect([code, await notes()]).toEqual([1, [null]]);
      expect(stderr).toMatch(/rows in orders[^]*--mode append/);
      await succeeds(...orders, '--where', 'id = 2', '--mode', 'append');
      await source.run("update orders set note = '$new' where id = 1");
      await succeeds(...orders, '--mode', 'upsert', '--where', "note <> '$old'", '--verify');
      expect(await notes()).toEqual(['$new', '', 'null']);
    });

    test('one table with rows stops a glob before any is written, and an empty one does not', async () => {
      const { source, target, run, succeeds, notes } = await setUp();
      await source.run('create table order_lines (id int)');
      await target.run('create table ods_order_lines (id int)', 'insert into ods_order_lines values (1)');
      const args = ['copy', source.at, target.at, '--table', 'order*', '--to-table', 'ods_@table'];
      expect((await run(args)).stderr).toContain('rows in ods_order_lines');
      await expect(notes('ods_orders')).rejects.toThrow('ods_orders');
      await target.run('delete from ods_order_lines');
      await succeeds(...args);
      expect(await notes('ods_orders')).toHaveLength(3);
    });

    test('columns go into a table by their names, and by position only if they are listed', async () => {
      const { target, cwd, run, succeeds } = await setUp();
      await target.run("create table a (phone varchar(9) default 'none', id int)");
      writeFileSync(join(cwd, 'a.csv'), 'email,id\nx@y,1\n');
      writeFileSync(join(cwd, 'b.csv'), 'ID\n2\n');
      const args = [target.at, '--table', 'a', '--mode', 'append'];
      expect((await run(['copy', 'a.csv', ...args])).stderr).toMatch(/no column "email"[^]*writer.column=/);
      await succeeds('copy', 'a.csv', ...args, '--set', 'writer.column=phone,id');
      await succeeds('copy', 'b.csv', ...args);
      expect((await target.query('select phone from a order by id')).flat()).toEqual(['x@y', 'none']);
    });

    test('--key becomes the key of a new table', async () => {
      const { target, cwd, succeeds, notes } = await setUp();
      for (const rows of ['1,old\n2,old\n', '2,new\n3,new\n']) {
        writeFileSync(join(cwd, 'orders.csv'), `id,note\n${rows}`);
        await succeeds('copy', 'orders.csv', target.at, '--mode', 'upsert', '--key', 'id');
      }
      expect(await notes()).toEqual(['old', 'new', 'new']);
    });

    test('--incremental brings new and changed rows, and its first run needs an empty target', async () => {
      const { source, run, orders, succeeds, notes } = await setUp();
      const args = [...orders, '--incremental', 'version', '--set', 'reader.incremental.lookback=0'];
      await succeeds(...args);
      await source.run(
        "update orders set note = 'unseen' where id = 2",
        "update orders set note = 'changed', version = 4 where id = 1",
        "insert into orders values (4, 5, 'new')",
      );
      await succeeds(...args);
      expect(await notes()).toEqual(['changed', '', 'null', 'new']);
      expect((await run([...args, '--reset-mark'])).stderr).toContain('rows in orders');
    });

    test.each(['--mode upsert', '--incremental n'])(
      '%s needs a key, and creates no table without one',
      async (flag) => {
        const { source, target, run, succeeds } = await setUp();
        await source.run('create table plain (n int)', 'insert into plain values (1)');
        const args = ['copy', source.at, target.at, '--table', 'plain', ...flag.split(' ')];
        if (flag.includes('incremental')) args.push('--set', 'reader.incremental.lookback=0');
        await target.run('create table keyless (n int)');
        for (const table of ['plain', 'keyless'])
          expect(await run([...args, '--to-table', table])).toMatchObject({
            code: 1,
            stderr: expect.stringMatching(/requireKey[^]*--key/),
          });
        await succeeds(...args, '--key', 'n');
        await succeeds(...args, '--key', 'n');
        expect(await target.query('select n from plain')).toHaveLength(1);
      },
    );

    test('--incremental notices a dropped target, but takes a source that is still empty', async () => {
      const { source, target, run, orders, succeeds, notes } = await setUp();
      const args = [...orders, '--incremental', 'version', '--set', 'reader.incremental.lookback=0'];
      await source.run('delete from orders');
      await succeeds(...args);
      await succeeds(...args);
      await source.run("insert into orders values (1, 1, 'first')");
      await succeeds(...args);
      await target.run('drop table orders');
      expect(await run(args)).toMatchObject({ code: 1, stderr: expect.stringContaining('--reset-mark') });
      await succeeds(...args, '--reset-mark');
      expect(await notes()).toEqual(['first']);
    });

    test('--mode append wins over a default in core.json', async () => {
      const { cwd, run, orders, succeeds } = await setUp();
      const defaults = { plugin: { writer: { '*': { parameter: { writeMode: 'update' } } } } };
      writeFileSync(join(cwd, 'core.json'), JSON.stringify(defaults));
      await succeeds(...orders);
      expect(await run([...orders, '--mode', 'append', '--config', cwd])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('give --mode upsert'),
      });
    });

    test('the printed job does what the copy does', async () => {
      const { source, target, cwd, run, succeeds, notes } = await setUp();
      const query = ['--query', "select id, '${x}$y' as note from orders where id = 1"];
      const text = await succeeds('copy', source.at, target.at, ...query, '--table', 'orders', '--print-job');
      writeFileSync(join(cwd, 'job.json'), text);
      await succeeds('job.json');
      expect(await notes()).toEqual(['${x}$y']);
      expect((await run(['check', 'job.json'])).output).toContain('requireEmptyTarget');
    });

    test('a killed copy is finished by --resume', async () => {
      const { target, cwd, run, succeeds } = await setUp();
      const rows = 250_000;
      writeFileSync(join(cwd, 'a.csv'), `n\n${Array.from({ length: rows }, (_, n) => `${n}\n`).join('')}`);
      const args = ['copy', 'a.csv', target.at];
      const slowly = ['--set', 'job.setting.speed.record=4000'];
      const { child, ended } = startOwnProcess([...args, ...slowly], { cwd, env: PASSWORDS }, () => {});
      onTestFinished(() => child.kill('SIGKILL'));
      await eventually(async () => expect(await target.query('select n from a limit 1')).toHaveLength(1));
      child.kill('SIGKILL');
      await ended;
      expect((await run(args)).stderr).toContain('--resume');
      expect((await run([...args, '--restart'])).stderr).toContain('To start again, give --mode replace');
      await succeeds(...args, '--resume');
      const [counts] = await target.query('select count(*), count(distinct n) from a');
      expect(counts.map(Number)).toEqual([rows, rows]);
    });
  });
