import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { fileReader } from '../files/helpers.js';
import { job } from '../support/datax.js';
import { queryFile } from '../support/duckdb.js';
import { csvOf, shellIn, TERMINAL } from './helpers.js';

const ROWS = 30_000;
const all = csvOf(3 * ROWS);
const parts = Object.fromEntries([0, 1, 2].map((part) => [`in/${part}.csv`, csvOf(ROWS, part * ROWS)]));
const ENDLESS = { name: 'streamreader', parameter: { sliceRecordCount: 1e12, column: [{ value: 'x' }] } };

const printing = (parameter, rest) =>
  job({
    reader: fileReader('in', { skipHeader: true }),
    writer: { name: 'txtfilewriter', parameter: { path: '-', header: true, ...parameter } },
    setting: { speed: { channel: 3 } },
    ...rest,
  });
const shellWith = (...settings) => shellIn({ ...parts, 'job.json': printing(...settings) });

describe('stdout', () => {
  test.each([
    [{}, 'cat'],
    [{}, '(sleep 1; cat)'],
    [{ compress: 'gzip' }, 'zcat'],
    [{ compress: 'bzip2' }, 'bzcat'],
    [{ compress: 'zstd' }, 'zstd -d'],
    [{ compress: 'zip' }, '(cat > a.zip; unzip -p a.zip)'],
    [{ encoding: 'UTF-16' }, 'iconv -f UTF-16'],
  ])('gets one file from several tasks, in their order: %o | %s', async (options, filter) => {
    expect((await shellWith(options).run(`datax job.json | ${filter}`)) === all).toBe(true);
  });

  test('gets one Parquet file', async () => {
    const { cwd, run } = shellWith({ fileFormat: 'parquet' });
    await run('datax job.json | cat > a.parquet');
    const rows = await queryFile(readFileSync(join(cwd, 'a.parquet')), 'select id from read_parquet(FILE)');
    expect(rows.join() === [...Array(3 * ROWS).keys()].join()).toBe(true);
  });

  test('gets the header of no rows, and nothing from a job that fails its check', async () => {
    const { run, attempt } = shellIn({ 'in/a.csv': 'id,note\n', 'job.json': printing() });
    expect(await run('datax job.json')).toBe('id,note\n');
    expect(await attempt('rm -r in; datax job.json')).toMatchObject({ code: 1, stdout: '' });
  });

  test('gets the rows of stdin as they come', async () => {
    const { child, printed, finished } = shellIn().start('exec datax copy - - --format jsonl');
    for (const rows of ['note\nfirst\n', 'second\n']) {
      child.stdin.write(rows);
      await vi.waitFor(() => expect(printed.stdout).toContain(rows.split('\n').at(-2)), 30_000);
    }
    child.stdin.end();
    expect(await finished).toMatchObject({ code: 0, stdout: '{"note":"first"}\n{"note":"second"}\n' });
  });

  test('ends a job quietly when it is closed', async () => {
    const { attempt, text } = shellWith({ header: false }, { reader: ENDLESS });
    expect(await attempt('datax job.json -q --report r.json | head -1')).toMatchObject({
      code: 141,
      output: 'x\n',
    });
    expect(JSON.parse(text('r.json')).error.code).toBe('BROKEN_PIPE');
    expect(await attempt('datax copy in - | head -1')).toMatchObject({ code: 141, output: 'id,note\n' });
    const packed = await attempt('datax copy in - --set writer.compress=gzip | true');
    expect(packed).toMatchObject({ code: 141, output: '' });
  });

  test('holds the reader back while nobody reads it, and lets a timeout end the job', async () => {
    const { attempt, text } = shellWith({ header: false }, { reader: ENDLESS });
    const script = 'mkfifo p; exec 3<> p; datax job.json --timeout 2s --report r.json > p';
    expect((await attempt(script)).code).toBe(124);
    expect(JSON.parse(text('r.json')).recordsWritten).toBeLessThan(1e6);
  });

  test.each([
    ['datax job.json > /dev/full', {}, 'ENOSPC'],
    ['datax job.json --resume', {}, 'stdout cannot tell which rows have arrived'],
    [`python3 ${TERMINAL} datax job.json`, { fileFormat: 'parquet' }, 'stdout is a terminal'],
  ])('fails %s', async (script, options, message) => {
    const { code, output } = await shellWith(options).attempt(script);
    expect([code, output]).toEqual([1, expect.stringContaining(message)]);
  });
});

describe('a target that is no file', () => {
  test.each([
    'datax copy in /dev/stdout --format csv > out',
    'datax copy in /dev/stdout --format csv --mode replace | cat > out',
    'datax copy in >(cat > out) --format csv; wait $!',
  ])('%s', async (script) => {
    const { run, text } = shellIn(parts);
    await run(script);
    expect(text('out') === all).toBe(true);
  });

  test('a named pipe stays one, waits for its reader, and has the format of its name', async () => {
    const { cwd, run, text } = shellIn(parts);
    await run('mkfifo a.csv.gz; datax copy in a.csv.gz & sleep 1; zcat < a.csv.gz > out; wait $!');
    expect(text('out') === all).toBe(true);
    expect(lstatSync(join(cwd, 'a.csv.gz')).isFIFO()).toBe(true);
    expect(readdirSync(cwd).sort()).toEqual(['a.csv.gz', 'in', 'out']);
  });

  test('a named pipe that is closed early fails the job with a message', async () => {
    const { code, stderr } = await shellWith({ path: 'p' }).attempt('mkfifo p; head -1 p & datax job.json');
    expect([code, stderr]).toEqual([1, expect.stringContaining('p: write EPIPE')]);
  });
});
