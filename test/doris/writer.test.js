import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { writerChecks, writerJobChecks } from 'datax-ts/testing';
import { describe, expect, test } from 'vitest';
import { statusOf } from '../checkpoint/helpers.js';
import { job, runDatax, startDatax, tempDir } from '../support/datax.js';
import { sampledIf, sweepSteps } from '../support/sweep.js';
import { cluster, load, LOGIN, numbered, readerOf, SYSTEMS } from './helpers.js';

const ROWS = numbered(6);
const LENIENT = { errorLimit: { record: 99 } };
const CRASH = join(import.meta.dirname, '../fixtures/crash.js');

function succeeded({ code, output, report }) {
  expect(code, output).toBe(0);
  return report;
}

describe.each(SYSTEMS)('%swriter', (system) => {
  const setUp = async () => {
    const mock = await cluster(system);
    return {
      options: mock.writer().parameter,
      columns: [
        { name: 'id', type: 'long' },
        { name: 'note', type: 'string' },
      ],
      rows: numbered(12).map(Object.values),
      dirtyRow: [2n ** 63n, 'x'],
      readBack: () => mock.rows.map(Object.values),
    };
  };
  const name = `${system}writer`;
  for (const check of writerChecks(name, setUp)) test(check.name, check.run);
  for (const check of writerJobChecks(name, setUp, 'token'))
    test(check.name, () => {
      sampledIf(system === 'doris');
      return check.run();
    });

  test('a value arrives unchanged, or its row is dirty', async () => {
    const cases = {
      tiny: ['TINYINT', ['-128'], ['128', '1.5']],
      huge: ['LARGEINT', [String(2n ** 127n - 1n)], [String(2n ** 127n)]],
      money: ['DECIMAL128(38,2)', [`${'9'.repeat(36)}.99`], ['1.239', '1'.repeat(37)]],
      single: ['FLOAT', ['0.5'], ['16777217', 'NaN']],
      day: ['DATEV2', ['2024-02-29'], ['2023-02-29', '2024-02-29 10:00:00']],
      time: ['DATETIME', ['2024-02-29 10:00:00'], ['2024-02-29 10:00:00.5']],
      code: ['CHAR', ['a '], ['a\0b']],
      '备 `注': ['VARCHAR', ['\\N', '', 'a\tb\r\n\x01"\\😀'], []],
      doc: [
        'JSON',
        ['{"a":[1,0.1,"1e999"]}', '"a"', '"\\ud83d\\ude00\\\\ud800"'],
        ['{', '"\\ud800"', '[0.12345678901234567890123]', '{"a":1,"a":2}'],
      ],
    };
    const entries = Object.entries(cases);
    const mock = await cluster(system, Object.fromEntries(entries.map(([name, [type]]) => [name, type])));
    const nulls = Object.fromEntries(entries.map(([name]) => [name, null]));
    const [good, bad] = [1, 2].map((at) =>
      entries.flatMap(([name, own]) => own[at].map((value) => ({ ...nulls, [name]: value }))),
    );
    const report = succeeded(await load([...bad, nulls, ...good], mock.writer(), LENIENT));
    expect(mock.rows).toEqual([nulls, ...good]);
    expect(report.recordsDirty).toBe(bad.length);
  });

  test('a missing table, a wrong password and a type without checks are named', async () => {
    const mock = await cluster(system, { id: 'BIGINT', note: 'BITMAP' });
    const errorOf = async (parameter) => (await load(ROWS, mock.writer(parameter))).report.error;
    expect(await errorOf({ table: 'other' })).toMatchObject({
      code: 'SCHEMA',
      message: /other cannot be described/,
    });
    expect((await errorOf({ password: 'wrong' })).message).toContain('HTTP 401');
    expect((await errorOf()).message).toMatch(/"note" is bitmap.*loadProps.columns/);
    expect(mock.loads).toEqual([]);
  });

  test('a lost reply repeats no row, and Publish Timeout waits for the rows to show', async () => {
    const mock = await cluster(system);
    mock.afterCommit = ({ label }) => {
      if (mock.loads.length === 1) return 'drop';
      mock.labels.set(label, 'COMMITTED');
      mock.onStateAsked = () => mock.labels.set(label, 'VISIBLE');
      return { Status: 'Publish Timeout', NumberLoadedRows: 0 };
    };
    const report = succeeded(await load(ROWS, mock.writer({ maxBatchRows: 3 }), { resume: false }));
    expect(mock.rows).toEqual(ROWS);
    expect([...mock.labels.values()]).toEqual(['VISIBLE', 'VISIBLE']);
    expect(report.recordsWritten).toBe(ROWS.length);
  });
});

describe('loadProps', () => {
  test('cannot change the format, strictness or label, and pass the rest on', async () => {
    const mock = await cluster('doris');
    const loadProps = {
      format: 'csv',
      column_separator: '\\x01',
      strict_mode: false,
      max_filter_ratio: 0.5,
      label: 'mine',
      partitions: 'p1',
      columns: 'id, raw, `note`=upper(raw)',
    };
    const result = await load(ROWS, mock.writer({ loadProps, labelPrefix: 'etl_' }));
    succeeded(result);
    expect(mock.rows[1]).toEqual({ id: '1', note: 'N1' });
    expect(mock.loads[0].headers).toMatchObject({
      strict_mode: 'true',
      max_filter_ratio: '0',
      partitions: 'p1',
    });
    expect(mock.loads[0].label).toMatch(/^etl_[\da-f]{32}$/);
    expect(result.output).toContain('loadProps.max_filter_ratio is ignored');
  });

  const JSON_FORMAT = { format: 'json' };
  test.each([
    { where: 'id > 1' },
    { skip_lines: 1 },
    { enclose: '"' },
    { trim_double_quotes: true },
    { unique_key_update_mode: 'UPDATE_FLEXIBLE_COLUMNS' },
    { columns: 'id' },
    { columns: 'id,other', ...JSON_FORMAT },
    { jsonpaths: '["$.id","$.note.a"]', ...JSON_FORMAT },
    { jsonpaths: '["$.note","$.id"]', ...JSON_FORMAT },
  ])('%j is refused', async (loadProps) => {
    const mock = await cluster('doris');
    const { report } = await load(ROWS, mock.writer({ loadProps, column: ['id', 'note'] }));
    expect(report.error.message).toContain(`loadProps.${Object.keys(loadProps)[0]} `);
  });

  async function loadPair(column, loadProps) {
    const mock = await cluster('starrocks', { a: 'VARCHAR', b: 'VARCHAR' });
    const { report } = await load([{ first: '1', second: '2' }], mock.writer({ column, loadProps }));
    return report.error?.message ?? mock.rows[0];
  }

  test.each([
    [['a', 'b'], { columns: 'b,a' }, { a: '2', b: '1' }],
    [['a', 'b'], { columns: 'b,a', ...JSON_FORMAT }, { a: '1', b: '2' }],
    [['x', 'y'], { columns: 'a,b', jsonpaths: '["$.y","$.x"]', ...JSON_FORMAT }, { a: '2', b: '1' }],
    [['*'], { columns: 'b,a', ...JSON_FORMAT }, expect.stringContaining('cannot be *')],
    [['a', '__op'], {}, { a: '1', __op: '2' }],
    [['a', 'gone'], { merge_type: 'MERGE', delete: 'gone=2' }, { a: '1', gone: '2' }],
    [['*'], { columns: 'raw,bb,`a`=upper(raw)' }, expect.stringContaining('has no column "`bb`"')],
  ])('%j with %j gives the row that DataX would, or none', async (column, loadProps, row) => {
    expect(await loadPair(column, loadProps)).toEqual(row);
  });
});

describe('a reply', () => {
  test('without its count fails the job, and says so', async () => {
    const mock = await cluster('doris');
    mock.afterCommit = () => ({ NumberLoadedRows: undefined });
    const { report } = await load(ROWS, mock.writer());
    expect(report.error.message).toContain('does not say how many rows');
  });

  test.each([true, false])(
    'with filtered rows fails the job, and they are not counted as written (resume: %s)',
    async (resume) => {
      const mock = await cluster('doris');
      mock.afterCommit = () => ({ NumberLoadedRows: 5, NumberFilteredRows: 1 });
      const { report } = await load(ROWS, mock.writer(), { resume });
      expect(report.error.message).toContain('stored 5 of the 6 rows');
      expect(report.recordsWritten).toBe(0);
    },
  );

  test('with filtered rows keeps the run from being resumed', async () => {
    const mock = await cluster('doris');
    mock.afterCommit = () => mock.loads.length === 2 && { NumberLoadedRows: 1, NumberUnselectedRows: 1 };
    const content = job({
      reader: readerOf(ROWS),
      writer: mock.writer({ maxBatchRows: 2 }),
      setting: { resume: true },
    });
    await runDatax(content);
    const { report } = await runDatax(content);
    expect(report.error.message).toMatch(/cannot be resumed.*stored 1 of the 2 rows/);
    expect(mock.loads).toHaveLength(2);
    mock.rows.length = 0;
    succeeded(await runDatax(content, { args: ['--restart'] }));
    expect(mock.rows).toEqual(ROWS);
  });

  test('that is lost is no reason to repeat a load whose label is forgotten', async () => {
    const mock = await cluster('doris');
    mock.afterCommit = ({ label }) => mock.labels.delete(label) && 'drop';
    const { report } = await load(ROWS, mock.writer(), { resume: false });
    expect(report.error.message).toContain('may have forgotten');
    expect(mock.rows).toEqual(ROWS);
  });

  test('that refuses rows is final, and one about a busy server is not', async () => {
    const mock = await cluster('starrocks');
    const replies = [
      { Status: 'Fail', Message: 'too many versions' },
      {
        Status: 'Fail',
        Message: 'too many filtered rows',
        NumberFilteredRows: 1,
        ErrorURL: 'http://127.0.0.1/log',
      },
    ];
    mock.beforeCommit = () => replies.shift();
    const { report } = await load(ROWS, mock.writer());
    expect(report.error.message).toMatch(/too many filtered rows.*127.0.0.1\/log/);
    expect(mock.loads.map(({ label }) => label)).toEqual(Array(2).fill(mock.loads[0].label));
    expect(report.recordsWritten).toBe(0);
  });
});

describe('the login', () => {
  test.each([
    ['another status', (location) => [302, location]],
    ['another path', (location) => [307, location.replace('/api/', '/elsewhere/')]],
  ])('follows no redirect with %s', async (_, redirect) => {
    const mock = Object.assign(await cluster('doris'), { redirect });
    const { output } = await load(ROWS, mock.writer());
    expect(output).toContain('so the login does not follow');
    expect(output).not.toContain(LOGIN.password);
    expect(mock.backEndRequests).toBe(0);
  });

  test('does not leave TLS', async () => {
    const cwd = tempDir();
    const args =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test';
    execFileSync('openssl', [...args.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], {
      cwd,
      stdio: 'ignore',
    });
    const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(cwd, name)));
    const mock = await cluster('doris', undefined, { frontEnd: createServer({ key, cert }) });
    const { output } = await load(
      ROWS,
      mock.writer({ loadUrl: [`https://${mock.loadUrl}`], caFile: join(cwd, 'cert') }),
    );
    expect(output).toContain('would expose the login');
    expect(output).not.toContain(LOGIN.password);
    expect(mock.backEndRequests).toBe(0);
  });
});

test('a front end that is down is passed over', async () => {
  const [mock, down] = [await cluster('doris'), await cluster('doris')];
  down.stop();
  succeeded(await load(ROWS, mock.writer({ loadUrl: [down.loadUrl, mock.loadUrl] })));
  expect(mock.rows).toEqual(ROWS);
});

test('a back end in loadUrl takes the loads, if a front end answers the questions', async () => {
  const mock = await cluster('doris');
  mock.redirect = () => [500];
  const { report } = await load(ROWS, mock.writer({ loadUrl: [mock.backEndUrl] }));
  expect(report.error.message).toContain('Only a front end knows');
  succeeded(await load(ROWS, mock.writer({ loadUrl: [`${mock.backEndUrl};${mock.loadUrl}`] })));
  expect(mock.rows).toEqual(ROWS);
});

test("Addax's keys in connection name the database and the front ends", async () => {
  const mock = await cluster('starrocks');
  const connection = [{ table: 't', database: 'db', loadUrl: [mock.loadUrl] }];
  succeeded(
    await load(ROWS, { name: 'starrockswriter', parameter: { ...LOGIN, column: ['*'], connection } }),
  );
  expect(mock.rows).toEqual(ROWS);
});

test('a load that outgrows its memory is whole, also when it is sent again', async () => {
  const mock = await cluster('doris');
  const rows = numbered(9).map(({ id }) => ({ id, note: id.repeat(4 << 20) }));
  mock.beforeCommit = () => mock.loads.length === 1 && 'drop';
  succeeded(await load(rows, mock.writer({ batchSize: 90 << 20 }), { resume: false }));
  expect(mock.loads.map(({ count }) => count)).toEqual([9, 9]);
  expect(mock.rows.every(({ id, note }, at) => id === rows[at].id && note === rows[at].note)).toBe(true);
});

describe('a killed job', () => {
  async function resumable() {
    const mock = await cluster('doris');
    const reader = readerOf(ROWS);
    const jobWith = (parameter) =>
      job({ reader, writer: mock.writer({ maxBatchRows: 2, ...parameter }), setting: { resume: true } });
    return { mock, jobWith };
  }

  /** Kills the job while the back end has its second load, which then goes on as `hook` says. */
  async function killAtSecondLoad(mock, content, hook, outcome) {
    const running = startDatax(content, { endsProcess: true });
    mock[hook] = async () => {
      if (mock.loads.length !== 2) return undefined;
      running.child.kill('SIGKILL');
      await running.finished;
      return outcome();
    };
    await running.finished;
  }

  test.each([
    ['commits', undefined],
    ['fails', 'drop'],
  ])('waits for a load that %s later, and the next run is no repeat', async (_, end) => {
    const { mock, jobWith } = await resumable();
    const asked = new Promise(
      (resolve) => (mock.onStateAsked = (_, state) => state === 'PREPARE' && resolve(end)),
    );
    await killAtSecondLoad(mock, jobWith(), 'beforeCommit', () => asked);
    succeeded(await runDatax(jobWith()));
    expect(mock.rows).toEqual(ROWS);
    succeeded(await runDatax(jobWith()));
    expect(mock.rows).toEqual([...ROWS, ...ROWS]);
  });

  test('is not resumed once the server may have forgotten its label', async () => {
    const { mock, jobWith } = await resumable();
    await killAtSecondLoad(mock, jobWith(), 'afterCommit', () => 'drop');
    const labels = new Map(mock.labels);
    mock.labels.clear();
    const { report } = await runDatax(jobWith());
    expect(report.error).toMatchObject({
      code: 'STATE',
      message: expect.stringContaining('may have forgotten'),
    });
    mock.labels = labels;
    succeeded(await runDatax(jobWith()));
    expect(mock.rows).toEqual(ROWS);
  });

  test('is resumed after a load that no back end began', async () => {
    const { mock, jobWith } = await resumable();
    mock.redirect = () => [mock.loads.length === 1 ? 403 : 307];
    expect((await runDatax(jobWith())).report.error.message).toContain('HTTP 403');
    mock.redirect = undefined;
    succeeded(await runDatax(jobWith()));
    expect(mock.rows).toEqual(ROWS);
  });

  test('loads each row once, at whichever step it died', async () => {
    const last = await sweepSteps({ every: 7 }, async (step) => {
      const { mock, jobWith } = await resumable();
      const env = { CRASH_AT: String(step), NODE_OPTIONS: `--import=${CRASH}` };
      const { signal } = await runDatax(jobWith(), { env });
      if (!signal) return false;
      // After a run that has recorded its end, the next would be a new one.
      const hasFinished = mock.rows.length > 0 && (await statusOf(jobWith())).includes('has finished');
      if (!hasFinished) succeeded(await runDatax(jobWith()));
      expect(mock.rows, `step ${step}`).toEqual(ROWS);
      return true;
    });
    expect(last).toBeGreaterThan(6);
  });
});
