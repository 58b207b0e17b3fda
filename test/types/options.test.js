// What `auto` implies, `columnTypes`, and where the types are shown.

import { expect, test } from 'vitest';
import { examples, parsed } from '../examples/manual.js';
import { terminal } from '../examples/running.js';
import { fileReader, fileWriter } from '../files/helpers.js';
import { job } from '../support/datax.js';
import { workIn } from './helpers.js';

const JSONL = fileWriter('out', { fileName: 'a.jsonl', singleFile: true });
const jobOf = (parameter, rest) =>
  JSON.stringify(
    job({ reader: fileReader('a.csv', { column: 'auto', ...parameter }), writer: JSONL, ...rest }),
  );

async function converted(csv, parameter, rest) {
  const { run, text } = workIn({ 'a.csv': csv, 'job.json': jobOf(parameter, rest) });
  const { code, output } = await run('job.json');
  return code === 0 ? text('out/a.jsonl') : output;
}

test("the manual's copy", async () => {
  const [script, line] = examples('docs/types.md', 'sh text');
  expect(await terminal().run(script)).toContain(line);
});

test("the manual's declarations", async () => {
  const [reader] = examples('docs/types.md#declaring-a-column', 'json');
  const { run, text } = workIn({
    'orders.csv': 'id,ZIP,placed\n1,10115,01/02/2024\n',
    'job.json': JSON.stringify(job({ reader: parsed(reader), writer: JSONL })),
  });
  expect((await run('job.json')).output).toContain('Inferred types: id long, ZIP string, placed date');
  expect(text('out/a.jsonl')).toBe('{"id":1,"ZIP":"10115","placed":"2024-02-01"}\n');
});

test('auto implies a header and an empty nullFormat, unless the job sets them', async () => {
  expect(await converted('a,b\n1,\n2,""\n')).toBe('{"a":1,"b":null}\n{"a":2,"b":""}\n');
  expect(await converted('1,N/A\n2,3\n', { skipHeader: false, nullFormat: 'N/A' })).toBe(
    '{"column0":1,"column1":null}\n{"column0":2,"column1":3}\n',
  );
});

test('a list still chooses a column that is named auto', async () => {
  expect(await converted('id,auto\n1,2\n', { column: ['auto'] })).toBe('{"auto":"2"}\n');
});

test('under a numberFormat, a point is not taken for a decimal one', async () => {
  const csv = 'a;b;c\n1.234;1.234;5\n';
  const parameter = { fieldDelimiter: ';', numberFormat: '1.234,5', columnTypes: { b: 'long' } };
  expect(await converted(csv, parameter)).toBe('{"a":1234,"b":1234,"c":5}\n');
});

test('columnTypes can declare all other columns, and refuses a wrong name, type or value', async () => {
  const csv = 'a,b\n1,x\n';
  expect(await converted('a,b\n1,2\n', { columnTypes: { '*': 'string', b: 'long' } })).toBe(
    '{"a":"1","b":2}\n',
  );
  expect(await converted(csv, { columnTypes: { c: 'long' } })).toContain(
    'columnTypes names "c", but the columns are ["a","b"]',
  );
  expect(await converted(csv, { columnTypes: { a: 'int' } })).toContain('columnTypes.a has the type "int"');
  expect(await converted(csv, { columnTypes: { b: 'long' } })).toContain('DIRTY_LIMIT');
});

test('a transformer gets the types, and dates as they are spelled', async () => {
  const transformer = [{ name: 'dx_filter', parameter: { columnIndex: 0, paras: ['<', '10'] } }];
  expect(await converted('n,at\n9,2024-01-01T10:00:00\n10,2024-01-01T10:00:00\n', {}, { transformer })).toBe(
    '{"n":10,"at":"2024-01-01T10:00:00"}\n',
  );
});

test('a dirty row has no say in the types', async () => {
  const setting = { errorLimit: { record: 1 } };
  expect(await converted('a,b\n1,2\nx,y,z\n3,4\n5,6\n', {}, { setting })).toMatch(/^{"a":1,"b":2}\n{"a":3/);
});

test('check and preview show the types', async () => {
  const { run } = workIn({ 'a.csv': 'id,price,zip\n1,1.50,007\n', 'job.json': jobOf() });
  const { stdout } = await run('check', 'job.json');
  expect(stdout).toMatch(/^ok .*\n +Inferred types: id long, price double, zip string\n/);
  expect((await run('preview', 'job.json')).stdout).toMatch(/long +double \(decimal\(15,2\)\) +string\n/);
});
