import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { startDatax } from '../support/datax.js';
import { expectExit, paced, rows } from './helpers.js';

export const FILE_TO_TAKE_OVER = { 'a.csv': rows(0, 3000) };

/** Freezes the owner of that file, and wakes it once another has taken over. `jobWith(options, setting)` loads it. */
export async function expectFrozenOwnerFenced(target, jobWith, lockTimeoutSec) {
  const options = { commitCount: 100, lockTimeoutSec };
  const old = startDatax(jobWith(options, paced(400)));
  await target.waitForRows(200);
  old.child.kill('SIGSTOP');
  await sleep(lockTimeoutSec * 1000 + 100);
  const taker = startDatax(jobWith(options, paced(2000)));
  await taker.waitFor(/Took over/);
  await target.waitForRows(1500);
  old.child.kill('SIGCONT');
  const [woken, taken] = await Promise.all([old.finished, taker.finished]);
  expectExit(woken);
  expectExit(taken);
  expect(woken.stdout).toContain('a.csv is left to another process');
  expect(taken.report.recordsWritten).toBeLessThanOrEqual(2800);
  await target.expectAll(3000);
}
