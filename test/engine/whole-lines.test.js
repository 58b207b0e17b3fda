import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runProbe, streamJob, writeJob } from '../fixtures/probe.js';
import { tempDir } from '../support/datax.js';
import { childEnv, DATAX } from '../support/launcher.js';

const linesIn = (path) => readFileSync(path, 'utf8').split('\n');

test('failover lists a dirty row once', async () => {
  const dirtyFile = join(tempDir(), 'dirty.jsonl');
  const { report } = await runProbe({
    core: { container: { task: { failOver: { maxRetryTimes: 2, retryIntervalInMsec: 1 } } } },
    setting: { dirtyFile, errorLimit: { record: 3 } },
    reader: { batches: 3 },
    writer: { repeatable: true, dirty: 1, faults: { 'write#3': 'fail' } },
  });
  expect(report).toMatchObject({ recordsDirty: 3, tasks: [{ attempts: 2 }] });
  expect(linesIn(dirtyFile).filter(Boolean)).toHaveLength(3);
});

test('a torn line in the dirty file does not swallow the next', async () => {
  const dirtyFile = join(tempDir(), 'dirty.jsonl');
  writeFileSync(dirtyFile, '{"version":1,"ru');
  await runProbe({ setting: { dirtyFile }, reader: { batches: 1 }, writer: { dirty: 1 } });
  const [torn, next] = linesIn(dirtyFile);
  expect(torn).toBe('{"version":1,"ru');
  expect(JSON.parse(next)).toMatchObject({ reason: 'too long' });
});

test('a write that runs out of room fails clearly, and leaves no part of a line', () => {
  const path = tempDir();
  const content = streamJob({ reader: { sliceRecordCount: 1000 }, writer: { path, fileName: 'rows' } });
  const limited = ['-c', 'ulimit -f 1; exec "$@"', 'sh', DATAX, '-q', writeJob(content)];
  const { status, stderr } = spawnSync('sh', limited, { env: childEnv(), encoding: 'utf8' });
  expect({ status, stderr }).toMatchObject({ status: 1, stderr: expect.stringMatching(/\[IO\].*EFBIG/) });
  expect(readFileSync(join(path, 'rows'), 'utf8')).toMatch(/^(hello\n)*$/);
});
