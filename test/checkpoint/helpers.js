import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, vi } from 'vitest';
import { fileWriter } from '../files/helpers.js';
import { job, runCommand, startDatax, tempDir } from '../support/datax.js';
import { describeEachServer } from '../support/mysql.js';
import { describePostgresql } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampleMysqlRepeats } from '../support/sweep.js';

export const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

/** The lines for the ids from `from` up to `to`. */
export const rows = (from, to) =>
  range(from, to)
    .map((id) => `${id},é😀 ${id}\n`)
    .join('');

/** `count` files with `each` rows, whose ids run on from `first`. */
export const filesOf = (count, each, first = 0) =>
  Object.fromEntries(
    range(0, count).map((n) => [
      `f${String(n).padStart(4, '0')}.csv`,
      rows(first + n * each, first + (n + 1) * each),
    ]),
  );

export const visibleIn = (folder) =>
  existsSync(folder)
    ? readdirSync(folder)
        .filter((name) => !name.startsWith('.'))
        .sort()
    : [];

export const COLUMNS = [
  { index: 0, type: 'long' },
  { index: 1, type: 'string' },
];

export function spoolJob(spoolDir, writer, parameter, setting) {
  const reader = {
    name: 'spooldirreader',
    parameter: { spoolDir, minFileAgeSec: 0, column: COLUMNS, ...parameter },
  };
  return job({ reader, writer, setting: { speed: { channel: 1 }, ...setting } });
}

/** A setting under which a job lasts long enough to be disturbed. */
export const paced = (record, channel = 1) => ({ speed: { channel, record } });

/** `interval` is the pause between two looks at a target that is costly to read. */
export function target(writer, read, { db, interval } = {}) {
  const count = async () =>
    db ? Number((await db.query('select count(*) from t'))[0][0]) : (await read()).length;
  const ids = async () => {
    const found = await read();
    expect(found.filter(([id, text]) => text !== `é😀 ${id}`)).toEqual([]);
    return found.map(([id]) => Number(id)).sort((a, b) => a - b);
  };
  return {
    db,
    writer,
    ids,
    /** Each id from 0 up to `total` is there exactly once. */
    async expectAll(total) {
      const found = await ids();
      const firstWrong = found.findIndex((id, index) => id !== index);
      expect({ count: found.length, firstWrong }).toEqual({ count: total, firstWrong: -1 });
    },
    waitForRows: (least = 1) =>
      eventually(async () => expect(await count()).toBeGreaterThanOrEqual(least), interval),
  };
}

/** A table with no unique key, so that a repeated row shows. */
export async function tableTarget(db) {
  await db.run('create table t (id bigint, note varchar(100))');
  return target(
    (parameter) => db.writer({ table: 't', ...parameter }),
    () => db.query('select id, note from t'),
    { db },
  );
}

export const sqliteTarget = () => tableTarget(createSqliteDatabase());

export function folderTarget() {
  const folder = join(tempDir(), 'out');
  const read = () =>
    visibleIn(folder)
      .flatMap((name) => readFileSync(join(folder, name), 'utf8').split('\n').filter(Boolean))
      .map((line) => line.split(','));
  return {
    ...target((parameter) => fileWriter(folder, { writeMode: 'append', ...parameter }), read),
    folder,
  };
}

/** Declares a suite for each database server. It gets a function that makes a new target, and the server. */
export function describeServerTargets(title, defineTests) {
  const define = (server) => {
    sampleMysqlRepeats(server);
    defineTests(async () => tableTarget(await server.database()), server);
  };
  describeEachServer(title, define);
  describePostgresql(`${title} (PostgreSQL)`, define);
}

export function describeEachTarget(title, defineTests) {
  describeServerTargets(title, defineTests);
  describe(`${title} (SQLite)`, () => defineTests(sqliteTarget, { flavor: 'sqlite' }));
  describe(`${title} (files)`, () => defineTests(folderTarget, { flavor: 'files' }));
}

export const eventually = (check, interval = 40) => vi.waitFor(check, { timeout: 120_000, interval });

export function expectExit({ code, output }, expected = 0) {
  expect(code, output).toBe(expected);
}

export function expectRefused({ code, output }, reason) {
  expect(code, output).not.toBe(0);
  expect(output).toMatch(reason);
}

/** Kills a started job. Returns whether it was still running. */
export async function kill({ child, finished }, afterMs = 0) {
  await sleep(afterMs);
  child.kill('SIGKILL');
  return (await finished).signal === 'SIGKILL';
}

/** Runs jobs side by side. Each is held until all have started, or on a busy machine the first might do all the work. */
export async function runTogether(jobs) {
  const runs = jobs.map((content) => startDatax(content));
  await Promise.all(runs.map(({ child, waitFor }) => waitFor(/./).then(() => child.kill('SIGSTOP'))));
  for (const { child } of runs) child.kill('SIGCONT');
  return Promise.all(runs.map(({ finished }) => finished));
}

export async function statusOf(content, args = []) {
  const path = join(tempDir(), 'job.json');
  writeFileSync(path, JSON.stringify(content));
  const result = await runCommand(['status', path, ...args]);
  expectExit(result);
  return result.stdout;
}

/** The writer's keys for a proxy, which must see the text of statements. */
export const throughProxy = ({ flavor }, { port }) => ({
  port,
  urlOptions: flavor === 'postgresql' ? 'sslmode=disable' : 'useSSL=false&allowPublicKeyRetrieval=true',
});

/** Options for a job that kills itself at that step. */
export const crashingAt = (step, env) => ({ env: { ...env, CRASH_AT: String(step) } });
