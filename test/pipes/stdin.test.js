import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, inject, test, vi } from 'vitest';
import { fileReader, fileWriter } from '../files/helpers.js';
import { job } from '../support/datax.js';
import { parquetOf } from '../support/duckdb.js';
import { createPostgresqlDatabase } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { csvOf, MANY, shellIn, TERMINAL } from './helpers.js';

const { postgresql } = inject('servers');
const many = csvOf(MANY);

const toFile = (path, reader, rest) =>
  job({
    reader: fileReader(path, { skipHeader: true, ...reader }),
    writer: fileWriter('.', { fileName: 'out.csv', singleFile: true, header: true }),
    ...rest,
  });

/** A shell whose `load.json` appends stdin to the table `t`. */
async function loading(files, rest, db = createSqliteDatabase()) {
  await db.run('create table t (id integer, note text)');
  const load = job({
    reader: fileReader('-', { skipHeader: true }),
    writer: db.writer({ table: 't' }),
    ...rest,
  });
  const shell = shellIn({ ...files, 'load.json': load });
  const counts = async () => (await db.query('select count(*), count(distinct id) from t'))[0].map(Number);
  const reaches = (rows) => vi.waitFor(async () => expect((await counts())[0]).toBe(rows), 30_000);
  /** Starts a load that has committed these rows, and waits for more. */
  async function startWith(rows, flags = '') {
    const [before] = await counts();
    const running = shell.start(`exec datax load.json ${flags}`);
    running.child.stdin.write(rows);
    await reaches(before + rows.match(/\n/g).length - 1);
    return running;
  }
  async function killAfter(rows, flags) {
    const { child, finished } = await startWith(rows, flags);
    child.kill('SIGKILL');
    await finished;
  }
  return { ...shell, db, counts, reaches, startWith, killAfter };
}

describe('what is read', () => {
  test('datax copy loads a table from stdin', async () => {
    const { cwd, run } = shellIn({ 'a.csv': csvOf(3) });
    await run('gzip a.csv; zcat a.csv.gz | datax copy - sqlite:a.db --table a');
    expect(await createSqliteDatabase(join(cwd, 'a.db')).query('select note from a')).toEqual(
      [0, 1, 2].map((id) => [`note ${id} of many`]),
    );
  });

  test.each([
    ['a pipe', '-', 'cat a.csv | datax job.json'],
    ['/dev/stdin', '/dev/stdin', 'cat a.csv | datax job.json'],
    ['a descriptor', '/dev/fd/7', 'datax job.json 7< <(cat a.csv)'],
    ['a named pipe', 'fifo', 'mkfifo fifo; (sleep 0.5; cat a.csv > fifo) & datax job.json'],
    ['a file that was read in part', '-', '(echo title; cat a.csv) > b; (read title; datax job.json) < b'],
  ])('%s streams, with no temporary file', async (_, path, script) => {
    const { run, text } = shellIn({ 'a.csv': many, 'job.json': toFile(path) });
    await run(`export TMPDIR=/nowhere; ${script}`);
    expect(text('out.csv') === many).toBe(true);
  });

  test('a redirected file is shared among channels', async () => {
    const setting = { speed: { channel: 2 } };
    const twice = csvOf(2 * MANY);
    const { run, text } = shellIn({
      'a*.csv': twice,
      'ab.csv': csvOf(1),
      'job.json': toFile('-', {}, { setting, core: { container: { taskGroup: { channel: 1 } } } }),
    });
    expect(await run(`datax job.json < 'a*.csv'`)).toContain('2 task(s)');
    expect(text('out.csv') === twice).toBe(true);
  });

  test.each([
    [{ compress: 'gzip' }, 'gzip'],
    [{ compress: 'zstd' }, 'zstd'],
    [{ compress: 'bzip2' }, 'bzip2'],
    [{ compress: 'zip' }, '(zip -q z.zip -; cat z.zip)'],
    [{ encoding: 'UTF-16' }, 'iconv -t UTF-16 | (dd bs=1 count=1 status=none; sleep 0.5; cat)'],
  ])('%o', async (options, filter) => {
    const rows = csvOf(60_000);
    const { run, text } = shellIn({ 'a.csv': rows, 'job.json': toFile('-', options) });
    await run(`cat a.csv | ${filter} | datax job.json`);
    expect(text('out.csv') === rows).toBe(true);
  });

  test('Parquet goes through a temporary file, which is gone afterwards', async () => {
    const parquet = await parquetOf('select range as id, md5(range::text) as note from range(400000)');
    expect(parquet.length).toBeGreaterThan(8 << 20);
    const copy = toFile('-', { fileFormat: 'parquet', skipHeader: false });
    const { cwd, run, attempt, text } = shellIn({ 'a.parquet': parquet, 'job.json': copy });
    await run('mkdir tmp; cat a.parquet | TMPDIR=tmp datax job.json');
    expect(text('out.csv').match(/\n/g)).toHaveLength(400_001);
    expect(readdirSync(join(cwd, 'tmp'))).toEqual([]);
    expect((await attempt('cat a.parquet | TMPDIR=/nowhere datax job.json')).stderr).toContain('Set TMPDIR');
  });

  test('several pipes and a file are read in order, whichever is fed first', async () => {
    const files = { a: csvOf(20_000), b: csvOf(20_000, 20_000), c: csvOf(5, 40_000) };
    const { run, text } = shellIn({ ...files, 'job.json': toFile(['p', 'q', 'c']) });
    await run('mkfifo p q; (cat b > q; cat a > p) & datax job.json');
    expect(text('out.csv') === csvOf(40_005)).toBe(true);
  });

  test.each([
    ['gzip < a.csv', {}, /stdin, line 1: the file is gzip data/],
    ['gzip < a.csv | head -c 900000', { compress: 'gzip' }, /cut short/],
    ['cat a.csv', { column: ['absent'] }, /stdin, line 1: .*absent/],
  ])('%s | is refused under %o', async (source, options, message) => {
    const { cwd, attempt } = shellIn({ 'a.csv': many, 'job.json': toFile('-', options) });
    const { code, stderr } = await attempt(`${source} | datax job.json`);
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(readdirSync(cwd)).not.toContain('out.csv');
  });

  test.each(['true |', '< /dev/null', '(echo; sleep 2.5; echo) |'])('%s clears no target', async (input) => {
    const { attempt, text } = shellIn({ 'out.csv': 'old', 'job.json': toFile('-') });
    expect((await attempt(`${input} datax job.json`)).stderr).toContain(
      'no file with data was found at stdin',
    );
    expect(text('out.csv')).toBe('old');
  });

  test('a redirected file is not replaced by a copy of itself', async () => {
    const { attempt } = shellIn({ 'out.csv': csvOf(1), 'job.json': toFile('-') });
    expect((await attempt('datax job.json < out.csv')).stderr).toContain('the job reads stdin');
  });

  test('a terminal is refused', async () => {
    const { code, output } = await shellIn({ 'job.json': toFile('-') }).attempt(
      `python3 ${TERMINAL} datax job.json`,
    );
    expect([code, output]).toEqual([1, expect.stringContaining('stdin is a terminal')]);
  });
});

describe('an input that cannot be read twice', () => {
  test('check and status take nothing from it, and preview shows its start', async () => {
    const { run, counts } = await loading({ 'a.csv': csvOf(3) });
    const printed = await run('cat a.csv | (datax check load.json; datax status load.json; datax load.json)');
    expect(printed).toContain('stdin can be read only once, so its rows are not checked');
    expect(await counts()).toEqual([3, 3]);
    expect(await run('datax preview load.json --rows 2 < <(echo id,note; yes 7,x)')).toMatch(
      /"7" +"x"\n2 row/,
    );
  });

  test('it can be verified', async () => {
    const { run, attempt } = await loading({ 'a.csv': many }, { setting: { verify: 'checksum' } });
    await run('cat a.csv | datax load.json');
    const { stderr } = await attempt('sed s/499999.of/other/ a.csv | datax verify load.json');
    expect(stderr).toMatch(/VERIFY[^]*499999/);
  });

  test('the rows of a quiet pipe are committed, and a signal ends the job', async () => {
    const { startWith, reaches, counts } = await loading();
    const { child, finished } = await startWith('id,note\n1,a\n');
    child.stdin.write('2,b\n3,hal');
    await reaches(2);
    child.kill('SIGTERM');
    expect((await finished).code).toBe(143);
    expect(await counts()).toEqual([2, 2]);
  });

  test('a timeout ends the wait for a named pipe that nobody writes', async () => {
    const { attempt } = shellIn({ 'job.json': toFile('fifo') });
    expect((await attempt('mkfifo fifo; datax job.json --timeout 1s')).code).toBe(124);
  });

  test.each([
    ['the memory channel', {}, '--resume'],
    ['a file channel', { core: { transport: { channel: { class: 'file' } } } }, ''],
  ])('a killed run is finished from the same input, through %s', async (_, rest, flag) => {
    const { run, killAfter, counts } = await loading({ 'a.csv': many }, rest);
    await killAfter(csvOf(400_000));
    await run(`cat a.csv | datax load.json ${flag}`);
    expect(await counts()).toEqual([MANY, MANY]);
  });

  test('after a kill, no row is repeated or passed over unasked', async () => {
    const { run, attempt, killAfter, counts } = await loading({
      'a.csv': csvOf(100),
      'b.csv': csvOf(7, 1000),
    });
    await killAfter(csvOf(50));
    expect((await attempt('cat a.csv | datax load.json')).stderr).toContain('has committed 50 row(s)');
    const changed = await attempt("sed 's/note 9 /other/' a.csv | datax load.json --resume");
    expect(changed.stderr).toContain('stdin is not the file that was loaded in part');
    await run('cat b.csv | datax load.json --resume');
    expect(await counts()).toEqual([57, 57]);
    await run('datax load.json --resume < a.csv');
    expect(await counts()).toEqual([107, 107]);
  });

  test('a run that has read its input to the end does not swallow a longer one', async () => {
    const { attempt, counts } = await loading(
      { 'a.csv': csvOf(2), 'b.csv': csvOf(9) },
      { setting: { resume: true, minRecords: 5 } },
    );
    for (let run = 0; run < 2; run++)
      expect((await attempt('cat a.csv | datax load.json')).stderr).toContain('MIN_RECORDS');
    expect((await attempt('cat b.csv | datax load.json')).stderr).toContain('stdin has more rows than');
    expect(await counts()).toEqual([2, 2]);
  });

  describe.runIf(postgresql)('a deadlock', () => {
    async function deadlockAt(id) {
      const shell = await loading({ 'a.csv': csvOf(id + 1) }, {}, await createPostgresqlDatabase(postgresql));
      await shell.db.run(
        'create sequence tries',
        `create function fail() returns trigger language plpgsql as
          $$ begin if nextval('tries') = 1 then raise deadlock_detected; end if; return new; end $$`,
        `create trigger fail before insert on t for each row when (new.id = ${id}) execute function fail()`,
      );
      return { ...shell, ...(await shell.attempt('cat a.csv | datax load.json')) };
    }

    test('is retried within the start of the pipe', async () => {
      const { code, output, counts } = await deadlockAt(10);
      expect([code, output]).toEqual([0, expect.stringContaining('Trying again')]);
      expect(await counts()).toEqual([11, 11]);
    });

    test('ends the run after that, and --resume finishes it', async () => {
      const { code, stderr, run, counts } = await deadlockAt(MANY);
      expect([code, stderr]).toEqual([1, expect.stringMatching(/deadlock.*stdin cannot be read twice/)]);
      await run('cat a.csv | datax load.json --resume');
      expect(await counts()).toEqual([MANY + 1, MANY + 1]);
    });
  });

  test('two pipes load one table at once', async () => {
    const { run, startWith, counts } = await loading({ 'b.csv': csvOf(7, 1000) });
    const { child, finished } = await startWith(csvOf(5));
    await run('cat b.csv | datax load.json');
    child.stdin.end('5,last');
    expect((await finished).code).toBe(0);
    expect(await counts()).toEqual([13, 13]);
  });
});
