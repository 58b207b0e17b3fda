// The plugins of version 0.1.0's manual and templates, unchanged. record.js took them from that release.

import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { expectExit, folderTarget, range, rows } from '../checkpoint/helpers.js';
import { fileReader, fileWriter, folderWith, textsIn } from '../files/helpers.js';
import { HOME, shell, typeCheck } from '../plugins/helpers.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { fixturePath, unpackFolder } from './files.js';

function restore() {
  const folder = tempDir();
  unpackFolder(folder, JSON.parse(readFileSync(fixturePath('plugins'), 'utf8')).files);
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(HOME, join(folder, 'node_modules/datax-ts'));
  return folder;
}

test.each([
  ['myreader', '3\thello 3\n'],
  ['mywriter', '["1","hello"]\n'],
  ['mytransformer', '1\tHELLO\n'],
])('the template %s runs its job', async (name, line) => {
  expect(await runCommand([join(restore(), name, 'job.json'), '-q'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(line),
  });
});

test('they pass their own tests, and fit the types', async () => {
  const folder = restore();
  expect(await shell('node --test */plugin.test.js', folder)).toMatch(/pass [1-9]\d+\n.*fail 0/);
  unpackFolder(folder, {
    'package.json': '{"type": "module"}',
    'tsconfig.json': readFileSync(join(folder, 'myreader/tsconfig.json'), 'utf8'),
  });
  await typeCheck(folder);
});

test("the manual's reader loads only the events that are new", async () => {
  const cwd = restore();
  let count;
  const api = createServer((request, response) => {
    const from = Number(new URL(request.url, 'http://localhost').searchParams.get('after'));
    const events = range(from, Math.min(count, from + 10)).map((id) => ({ id, name: `e${id}` }));
    response.end(JSON.stringify({ events, cursor: String(from + events.length) }));
  });
  await once(api.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => api.close().closeAllConnections());
  const args = ['eventsreader/job.json', '-p', `-Durl=http://127.0.0.1:${api.address().port}/events`];
  for (count of [25, 42])
    expectExit(
      await runCommand(args, { cwd, env: { API_TOKEN: 'Pear-7731', DATAX_STATE_DIR: join(cwd, 'state') } }),
    );
  const db = createSqliteDatabase(join(cwd, 'events.db'));
  expect(await db.query('select id, name from events order by id')).toEqual(
    range(0, 42).map((id) => [BigInt(id), `e${id}`]),
  );
});

test("the manual's format writes, and reads what it wrote", async () => {
  const args = ['--plugin-dir', restore()];
  const fixed = { fileFormat: 'fixed', formatOptions: { widths: [4, 7] } };
  const middle = tempDir();
  const destination = folderTarget();
  const source = fileReader(folderWith({ a: rows(0, 20) }));
  expectExit(await runDatax(job({ reader: source, writer: fileWriter(middle, fixed) }), { args }));
  expect(textsIn(middle)[0]).toMatch(/^0 {3}é😀 0 {3}\n1 /);
  expectExit(
    await runDatax(job({ reader: fileReader(middle, fixed), writer: destination.writer() }), { args }),
  );
  await destination.expectAll(20);
});

test("the manual's program runs its job", async () => {
  expect(await shell('node run.mjs', restore())).toMatch(/1000\nsucceeded\n$/);
});
