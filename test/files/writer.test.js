import { execFileSync, spawnSync } from 'node:child_process';
import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { crashingAt, eventually, expectExit, expectRefused, visibleIn } from '../checkpoint/helpers.js';
import { PLACES, writeJob } from '../fixtures/probe.js';
import { job, runDatax, startDatax, tempDir } from '../support/datax.js';
import { queryFile } from '../support/duckdb.js';
import { DATAX } from '../support/launcher.js';
import { sweepSteps } from '../support/sweep.js';
import {
  copy,
  copyJob,
  EARLIER,
  fileReader,
  folderWith,
  namesIn,
  numberedLines,
  print,
  textsIn,
} from './helpers.js';

const TWO_FILES = { 'a.csv': '1,a\n', 'b.csv': '2,b\n' };
const OWN_NAME = expect.stringMatching(/^out__[\da-f_]{36}$/);

describe.each(PLACES)('on %s', (_, place) => {
  test('each task writes a file with the header and suffix, in a new folder', async () => {
    const out = join(tempDir(), "new/it's `here`");
    await copy(TWO_FILES, out, { ...place, writer: { header: ['id', 'v'], suffix: '.txt' } });
    expect(namesIn(out)).toEqual(Array(2).fill(expect.stringMatching(/^out__[\da-f_]{36}\.txt$/)));
    expect(textsIn(out).sort()).toEqual(['id,v\n1,a\n', 'id,v\n2,b\n']);
  });

  test('singleFile has one header, and the rows in the order of the tasks', async () => {
    const out = folderWith({ 'out.csv': 'old' });
    const files = { 'a.csv': numberedLines(100_000), 'b.csv': '', 'c.csv': '2,b\n' };
    await copy(files, out, { ...place, writer: { singleFile: true, suffix: '.csv', header: ['id', 'v'] } });
    expect(namesIn(out)).toEqual(['out.csv']);
    expect(textsIn(out)[0] === `id,v\n${files['a.csv']}2,b\n`).toBe(true);
  });

  test('a failed job leaves the folder as it was', async () => {
    const out = folderWith({ [`out__${EARLIER}`]: 'old' });
    const { code } = await copy(
      { 'a.csv': '1,a\n', 'b.csv': `${numberedLines(100_000)}1,"open` },
      out,
      place,
    );
    expect([code, textsIn(out)]).toEqual([1, ['old']]);
  });
});

test('singleFile with no rows is the header alone', async () => {
  const out = tempDir();
  await copy({ 'a.csv': '' }, out, {
    writer: { singleFile: true, header: ['id'] },
    setting: { allowEmptySource: true },
  });
  expect([namesIn(out), textsIn(out)]).toEqual([['out'], ['id\n']]);
});

describe('"header": true', () => {
  const reader = { skipHeader: true };
  const files = { a: 'id,"é,v"\n', b: 'id,"é,v"\n1,a\n', c: 'id,"é,v"\n2,b\n' };
  const writer = { header: true, fileFormat: 'csv' };

  test.each([...PLACES, ['checkpoints', { setting: { resume: true } }]])(
    "gives the source's names on %s",
    async (_, place) => {
      const [many, one] = [tempDir(), tempDir()];
      const texts = (out, encoding) => visibleIn(out).map((name) => readFileSync(join(out, name), encoding));
      expectExit(await copy(files, many, { ...place, reader, writer }));
      expect(texts(many, 'utf8').sort()).toEqual(Object.values(files));
      expectExit(
        await copy(files, one, {
          ...place,
          reader,
          writer: { ...writer, singleFile: true, encoding: 'UTF-16LE' },
        }),
      );
      expect(texts(one, 'utf16le')).toEqual([`${files.b}2,b\n`]);
    },
  );

  test.each([
    [{ header: false }, '1,a\n'],
    [{ header: 'FALSE' }, '1,a\n'],
    [{ header: 'true' }, 'id,v\n1,a\n'],
    [{ header: 'x,y' }, 'x,y\n1,a\n'],
    [{ header: 'x,y', suffix: '.csv' }, 'x,y\n1,a\n'],
    [{ header: [2023, true] }, '2023,true\n1,a\n'],
    [{ header: true, column: ['x', 'y'].map((name) => ({ name, type: 'string' })) }, 'x,y\n1,a\n'],
    [{ header: true, fileFormat: 'jsonl' }, '{"id":"1","v":"a"}\n'],
    [{ header: true, fileFormat: 'sql', table: 't' }, "INSERT INTO t (id,v) VALUES('1','a');\ncommit;\n"],
  ])('and %j', async (options, text) => {
    const out = tempDir();
    expectExit(await copy({ a: 'id,v\n1,a\n' }, out, { reader, writer: options }));
    expect(textsIn(out)).toEqual([text]);
  });

  test('is refused for one file of rows with different names', async () => {
    const indexed = { ...reader, column: [{ index: 0 }] };
    const result = await copy({ a: 'x\n1\n', b: 'y\n2\n' }, tempDir(), {
      reader: indexed,
      writer: { header: true, singleFile: true },
    });
    expectRefused(result, /a file has one header/);
  });
});

describe('the name implies what the job leaves unset', () => {
  const written = async (writer) => {
    const out = tempDir();
    const result = await copy({ a: '1,5" b\n' }, out, { writer });
    return { ...result, bytes: namesIn(out).map((name) => readFileSync(join(out, name)))[0] };
  };

  test.each([
    [{ fileName: 'q.CSV' }, '1,"5"" b"\n'],
    [{ fileName: 'q.csv', fieldDelimiter: '|' }, '1|5" b\n'],
    [{ fileName: 'q.csv', fileFormat: 'text' }, '1,5" b\n'],
    [{ suffix: '.tsv' }, '1\t5" b\n'],
    [{ suffix: '.ndjson' }, '{"column0":"1","column1":"5\\" b"}\n'],
  ])('%j', async (writer, text) => {
    expect(String((await written(writer)).bytes)).toBe(text);
    const key = writer.suffix ? 'suffix' : 'fileName';
    expect(String(gunzipSync((await written({ ...writer, [key]: `${writer[key]}.gz` })).bytes))).toBe(text);
  });

  test.each([
    [{ fileName: 'q.parquet' }, 'SNAPPY'],
    [{ fileName: 'q.zstd.parquet', singleFile: true }, 'ZSTD'],
    [{ suffix: '.parquet.gzip' }, 'GZIP'],
  ])('%j is Parquet', async (writer, codec) => {
    const { bytes } = await written(writer);
    expect(
      await queryFile(bytes, 'from FILE, (select distinct compression from parquet_metadata(FILE))'),
    ).toEqual([['1', '5" b', codec]]);
  });

  test.each(['.avro', '.xls', '.csv.xz', '.snappy', '.tgz'])('%s is refused', async (suffix) => {
    expectRefused(await written({ suffix }), /implies .* cannot be written/);
  });
});

describe('writeMode', () => {
  const others = { out: '', 'out__folder/file': '', out_log__1: '' };
  const run = async (files, writer) => {
    const out = folderWith(files);
    return { ...(await copy({ a: '1' }, out, { writer })), names: namesIn(out) };
  };

  const earlier = `out__${EARLIER}`;

  test.each([{}, { resume: true }])("truncate removes only this job's files: %j", async (setting) => {
    const ids = [
      EARLIER,
      EARLIER.replaceAll('_', '-'),
      '018f00000000_0123456789ab',
      '0a1b2c3d_000001_018f00000000_0123456789ab',
    ];
    const own = ids.map((id) => `out__${id}.csv`);
    const foreign = [
      earlier,
      `${earlier}.jsonl`,
      `${earlier}.csv.bak`,
      `out__eu__${EARLIER}.csv`,
      'out__2024.csv',
      'out.csv',
    ];
    const out = folderWith(Object.fromEntries([...own, ...foreign].map((name) => [name, 'old'])));
    for (const text of ['1\n', '2\n']) await copy({ a: text }, out, { writer: { suffix: '.csv' }, setting });
    const added = visibleIn(out).filter((name) => !foreign.includes(name));
    expect(added.map((name) => readFileSync(join(out, name), 'utf8'))).toEqual(['2\n']);
    expect(visibleIn(out)).toHaveLength(foreign.length + 1);
  });

  test('append leaves them', async () => {
    expect((await run({ [earlier]: '' }, { writeMode: 'append' })).names).toEqual([OWN_NAME, OWN_NAME]);
  });

  test('nonConflict fails on them alone', async () => {
    const writeMode = 'nonConflict';
    expect(await run(others, { writeMode })).toMatchObject({ code: 0 });
    expect(await run({ [earlier]: '' }, { writeMode })).toMatchObject({ code: 1, names: [earlier] });
    expect((await run({ ...others, out: 'x' }, { writeMode, singleFile: true })).output).toContain(
      'out exists',
    );
  });

  test.each([
    ['out', true, true],
    ['out', true, false],
    [earlier, false, true],
  ])(
    'nonConflict keeps a file %s that appears during the run (singleFile %s, resume %s)',
    async (name, singleFile, resume) => {
      const out = tempDir();
      const copying = copyJob({ a: numberedLines(20) }, out, {
        writer: { singleFile, writeMode: 'nonConflict' },
        setting: { resume, speed: { channel: 1, record: 10 } },
      });
      const started = startDatax(copying);
      await started.waitFor(/1 task\(s\)/);
      writeFileSync(join(out, name), 'theirs');
      expectRefused(await started.finished, /exists, and writeMode is nonConflict/);
      expect([visibleIn(out), readFileSync(join(out, name), 'utf8')]).toEqual([[name], 'theirs']);
      if (!resume) return;
      rmSync(join(out, name));
      expectExit(await runDatax(copying));
      expect(
        visibleIn(out)
          .map((file) => readFileSync(join(out, file)))
          .join(''),
      ).toBe(numberedLines(20));
    },
  );

  test('nonConflict does not conflict with its own single file, wherever it crashes', async () => {
    const last = await sweepSteps({ every: 4 }, async (step) => {
      const out = tempDir();
      const writer = { singleFile: true, suffix: '.zip', writeMode: 'nonConflict' };
      const copying = copyJob({ a: '1\n' }, out, { writer, setting: { resume: true } });
      const isKilled = (await runDatax(copying, crashingAt(step))).signal === 'SIGKILL';
      // Only a run that had finished before its crash meets a conflict, and it has read no row.
      const { code, output } = await runDatax(copying);
      expect(code === 0 || !output.includes('Resuming'), output).toBe(true);
      expect(String(execFileSync('unzip', ['-p', join(out, 'out.zip')]))).toBe('1\n');
      return isKilled;
    });
    expect(last).toBeGreaterThan(4);
  });

  test.each([
    [{ fileName: '../out' }, 'must not name a folder'],
    [{ suffix: '/x' }, 'must not name a folder'],
    [{ singleFile: true, writeMode: 'append' }, 'singleFile needs'],
    [{ writeMode: undefined }, 'writeMode is missing'],
  ])('%j is refused', async (writer, message) => {
    expect(await run({}, writer)).toMatchObject({ output: expect.stringContaining(message), names: [] });
  });
});

describe('a replaced file keeps its mode', () => {
  const modeOf = (path) => statSync(path).mode & 0o777;

  test.each([
    [0o600, false],
    [0o440, true],
    [0o666, false],
  ])('%i, and no staged copy is more open (resume %s)', async (mode, resume) => {
    const out = folderWith({ out: 'old' });
    chmodSync(join(out, 'out'), mode);
    const setting = { resume, speed: { channel: 1, record: 20 } };
    const files = { a: numberedLines(10), b: numberedLines(10) };
    const started = startDatax(copyJob(files, out, { writer: { singleFile: true }, setting }));
    await eventually(() => {
      const staged = readdirSync(out, { recursive: true })
        .map((name) => join(out, name))
        .filter((path) => statSync(path).isFile() && readFileSync(path, 'utf8').includes(',value '));
      expect(new Set(staged.map(modeOf))).toEqual(new Set([mode]));
    });
    expectExit(await started.finished);
    expect([modeOf(join(out, 'out')), readFileSync(join(out, 'out'), 'utf8')]).toEqual([
      mode,
      files.a + files.b,
    ]);
  });

  test('in streamwriter too', async () => {
    const out = folderWith({ out: 'old' });
    chmodSync(join(out, 'out'), 0o600);
    const writer = { name: 'streamwriter', parameter: { path: out, fileName: 'out' } };
    expectExit(await runDatax(job({ reader: fileReader(folderWith({ a: '1' })), writer })));
    expect([modeOf(join(out, 'out')), textsIn(out)]).toEqual([0o600, ['1\n']]);
  });
});

test('a dry run creates nothing', async () => {
  const parent = tempDir();
  const { code } = await copy(TWO_FILES, join(parent, 'out'), { setting: { dryRun: true } });
  expect([code, namesIn(parent)]).toEqual([0, []]);
});

describe('staging', () => {
  async function startSlowly(out) {
    const run = startDatax(
      copyJob({ a: numberedLines(1000) }, out, { setting: { speed: { channel: 1, record: 10 } } }),
    );
    await run.waitFor(/1 task\(s\)/);
    return run;
  }

  test("a live run's folder is left alone, and cleared once it is killed", async () => {
    const out = tempDir();
    const slow = await startSlowly(out);
    const [staging] = namesIn(out);
    await copy({ a: '1' }, out, { writer: { writeMode: 'append' } });
    expect(namesIn(out)).toEqual([staging, OWN_NAME]);
    slow.child.kill('SIGKILL');
    // A killed run leaves its report empty, which the helper cannot parse.
    await Promise.allSettled([slow.finished]);
    expect((await print(out)).stdout).toBe('1\n');
    await copy({ a: '1' }, out);
    expect(namesIn(out)).toEqual([OWN_NAME]);
  });

  test('an interrupted run leaves nothing', async () => {
    const out = tempDir();
    const slow = await startSlowly(out);
    slow.child.kill('SIGTERM');
    await slow.finished;
    expect(namesIn(out)).toEqual([]);
  });

  test("another machine's folder is cleared only when it is old", async () => {
    const out = tempDir();
    const [fresh, old] = ['a', 'b'].map((machine) => `.datax-staging-${machine}-999999999-0`);
    for (const name of [fresh, old]) mkdirSync(join(out, name));
    utimesSync(join(out, old), 0, 0);
    await copy({ a: '1' }, out);
    expect(namesIn(out)).toEqual([fresh, OWN_NAME]);
  });
});

const TOOLS = [
  ['gzip', '.gz', 'gzip', '-dc'],
  ['bzip2', '.bz2', 'bzip2', '-dc'],
  ['zstd', '.zst', 'zstd', '-dc'],
  ['zip', '.zip', 'unzip', '-p'],
];

test.each(TOOLS)('%s output opens in the standard tool', async (compress, suffix, tool, flag) => {
  const text = numberedLines(100_000);
  for (const [files, writer, expected] of [
    [{ a: text }, { compress }, text],
    [{ a: text, b: '1,b' }, { suffix, singleFile: true, header: ['id', 'v'] }, `id,v\n${text}1,b\n`],
    [{ a: '' }, { suffix }, ''],
  ]) {
    const out = tempDir();
    await copy(files, out, { writer, setting: { allowEmptySource: true } });
    const unpacked = execFileSync(tool, [flag, join(out, namesIn(out)[0])], {
      encoding: 'utf8',
      maxBuffer: 1e8,
    });
    expect(unpacked === expected).toBe(true);
  }
});

test.each([{}, { singleFile: true }, ...TOOLS.map(([compress]) => ({ compress }))])(
  'no room to write fails the job and keeps the old files: %j',
  (writer) => {
    const out = folderWith({ [`out__${EARLIER}`]: 'old' });
    // With singleFile, the parts fit and the whole does not.
    const text = numberedLines(writer.singleFile ? 1000 : 200_000);
    const jobFile = writeJob(copyJob({ a: text, b: text }, out, { writer }));
    const { status, stdout, stderr } = spawnSync(
      'bash',
      ['-c', 'ulimit -f 20; exec "$@"', 'bash', DATAX, jobFile],
      { encoding: 'utf8' },
    );
    expect([status, stdout + stderr]).toEqual([1, expect.stringMatching(/cannot write .*EFBIG/)]);
    expect([namesIn(out), readFileSync(join(out, `out__${EARLIER}`), 'utf8')]).toEqual([
      [`out__${EARLIER}`],
      'old',
    ]);
  },
);

test('a job that fails reports no row as written', async () => {
  const { report, stderr } = await copy({ a: numberedLines(10) }, tempDir(), { setting: { minRecords: 11 } });
  expect([report.recordsRead, report.recordsWritten, stderr.includes('stay in the target')]).toEqual([
    10,
    0,
    false,
  ]);
});

test('overwrite also removes a file that has just the name and the suffix', async () => {
  const path = folderWith({ 'out.csv': 'old\n' });
  const parameter = { defaultFS: 'file:///', path, fileName: 'out', suffix: '.csv', writeMode: 'overwrite' };
  const reader = fileReader(folderWith({ a: 'new\n' }));
  const { code } = await runDatax(job({ reader, writer: { name: 'hdfswriter', parameter } }));
  expect([code, textsIn(path)]).toEqual([0, ['new\n']]);
});
