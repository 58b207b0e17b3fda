import { expect } from 'vitest';
import { fileReader, folderWith } from '../files/helpers.js';
import { job } from '../support/datax.js';
import { COLUMNS, expectExit, kill, paced, rows } from './helpers.js';

export const TOTAL = 3000;
export const CONSENT = { delivery: 'at-least-once' };

/** Gives the job for some settings. It is slow enough to be killed if they are `SLOW`. */
export function loading(writer) {
  const reader = fileReader(folderWith({ 'a.csv': rows(0, TOTAL) }), { column: COLUMNS });
  return (setting) => job({ reader, writer, setting });
}
export const SLOW = paced(500);

export async function killOnceLoading(run, target, before = 0) {
  await target.waitForRows(before + 1);
  expect(await kill(run)).toBe(true);
  return run.finished;
}

export async function expectStopped(result, target, offer = 'Run with --resume to finish it') {
  expectExit(result, 1);
  expect(result.report.error).toEqual({ code: 'STATE', message: expect.stringContaining(offer) });
  expect(result.stderr).toContain('--restart');
  const ids = await target.ids();
  expect(new Set(ids).size).toBe(ids.length);
  return {
    inTarget: ids.length,
    stated: Number(/committed ([\d,]+) row/.exec(result.stderr)[1].replace(',', '')),
  };
}
