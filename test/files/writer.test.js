import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { PLACES, writeJob } from '../fixtures/probe.js';
import { startDatax, tempDir } from '../support/datax.js';
import { DATAX } from '../support/launcher.js';
import { copy, copyJob, folderWith, namesIn, numberedLines, print, textsIn } from './helpers.js';

const TWO_FILES = { 'a.csv': '1,a\n', 'b.csv': '2,b\n' };
const OWN_NAME = expect.stringMatching(/^out__[\da-f_]{36}$/);

describe.each(PLACES)('on %s', (_, place) => {
  test('each task writes a file with the header and suffix, in a new folder', async () => {
    const out = join(tempDir(), "new/it's $(here)");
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
    const out = folderWith({ out__old: 'old' });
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
  await copy({ 'a.csv': '' }, out, { writer: { singleFile: true, header: ['id'] } });
  expect([namesIn(out), textsIn(out)]).toEqual([['out'], ['id\n']]);
});

describe('writeMode', () => {
  const others = { out: '', 'out__folder/file': '', out_log__1: '' };
  const run = async (files, writer) => {
    const out = folderWith(files);
    return { ...(await copy({ a: '1' }, out, { writer })), names: namesIn(out) };
  };

  test('truncate removes only the files <fileName>__*', async () => {
    const { names } = await run({ ...others, out__zzz: '' });
    expect(names).toEqual(expect.arrayContaining(['out', OWN_NAME, 'out__folder', 'out_log__1']));
    expect(names).toHaveLength(4);
  });

  test('append leaves them', async () => {
    expect((await run({ out__zzz: '' }, { writeMode: 'append' })).names).toEqual([OWN_NAME, 'out__zzz']);
  });

  test('nonConflict fails on them alone', async () => {
    const writeMode = 'nonConflict';
    expect(await run(others, { writeMode })).toMatchObject({ code: 0 });
    expect(await run({ out__zzz: '' }, { writeMode })).toMatchObject({ code: 1, names: ['out__zzz'] });
    expect((await run(others, { writeMode, singleFile: true })).output).toContain('out exists');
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
    await copy({ a: '1' }, out);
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
    await copy(files, out, { writer });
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
    const out = folderWith({ out__old: 'old' });
    // With singleFile, the parts fit and the whole does not.
    const text = numberedLines(writer.singleFile ? 1000 : 200_000);
    const jobFile = writeJob(copyJob({ a: text, b: text }, out, { writer }));
    const { status, stdout, stderr } = spawnSync(
      'bash',
      ['-c', 'ulimit -f 20; exec "$@"', 'bash', DATAX, jobFile],
      { encoding: 'utf8' },
    );
    expect([status, stdout + stderr]).toEqual([1, expect.stringMatching(/cannot write .*EFBIG/)]);
    expect([namesIn(out), readFileSync(join(out, 'out__old'), 'utf8')]).toEqual([['out__old'], 'old']);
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
