// Writes the fixtures with a release: node test/released/record.js BUILT_CHECKOUT
// In each of them, the table t or the folder "written" is to end with the ids from 0 up to `total`, once each.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'libsql';
import { publishedNames } from '../../scripts/api-reference.js';
import { connectAsRoot } from '../support/connection.js';
import { serverEndpoint, sqlEndpoint } from '../support/jobs.js';
import { connectAsPostgres } from '../support/postgresql-connection.js';
import { startServer } from '../support/servers/start.js';
import { FILE_TIME, fixturePath, HERE, packFolder, unpackFolder } from './files.js';

const RELEASE = resolve(process.argv[2]);
const TOTAL = 90;
const TABLE = 'create table t (id bigint, note varchar(100))';
const COLUMNS = [
  { index: 0, type: 'long' },
  { index: 1, type: 'string' },
];
const ENV = {
  PATH: process.env.PATH,
  DATAX_STATE_DIR: `${HERE}/state`,
  NODE_OPTIONS: `--import=${new URL('neutral-machine.js', import.meta.url)}`,
  CLOCK_BEHIND_MS: Date.now() - FILE_TIME.getTime() - 3_600_000,
};

const ids = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
const csv = (from, to) =>
  ids(from, to)
    .map((id) => `${id},é😀 ${id}\n`)
    .join('');
const sqlite = (file) => sqlEndpoint('sqlite', () => `jdbc:sqlite:${HERE}/${file}`);

const CSV_READER = { name: 'txtfilereader', parameter: { path: `${HERE}/rows.csv`, column: COLUMNS } };
const TABLE_READER = sqlite('source.db').reader({ table: 's', column: ['id', 'note'], splitPk: 'k' });
const TABLE_WRITER = sqlite('target.db').writer({ table: 't', urlOptions: 'busy_timeout=200' });
const FILE_WRITER = {
  name: 'txtfilewriter',
  parameter: { path: `${HERE}/written`, fileName: 'rows', writeMode: 'append', fileFormat: 'csv' },
};
const SPOOL_FILES = { 'spool/a.csv': csv(0, 10), 'spool/b.csv': csv(10, 80), 'spool/c.csv': csv(80, TOTAL) };
const spoolReader = (more) => ({
  name: 'spooldirreader',
  parameter: { spoolDir: `${HERE}/spool`, column: COLUMNS, minFileAgeSec: 0, commitCount: 5, ...more },
});
const FILE_CHANNEL = {
  transport: { channel: { class: 'file', file: { minimumRequiredSpace: 0, writerRetrySec: 3 } } },
};

let folder;

function start(args) {
  const options = { cwd: folder, env: ENV, stdio: ['ignore', 'pipe', 'inherit'] };
  const child = spawn(process.execPath, [join(RELEASE, 'bin/datax'), ...args], options);
  const printed = child.stdout.toArray();
  return {
    child,
    ended: once(child, 'close').then(async ([code]) => ({ code, stdout: (await printed).join('') })),
  };
}

function startJob(job, setting, ...args) {
  const content = { ...job, job: { ...job.job, setting: { ...job.job.setting, ...setting } } };
  writeFileSync(join(folder, 'job.json'), JSON.stringify(content));
  return start(['job.json', ...args]);
}

async function run(job, status = 0, setting = {}) {
  assert.equal((await startJob(job, setting).ended).code, status);
}

/** Runs a job slowly, and kills it once a quarter of the rows have arrived. */
async function killMidway(job, count, ...args) {
  const { child, ended } = startJob(
    job,
    { speed: { channel: 1, ...job.job.setting.speed, record: 30 } },
    ...args,
  );
  while (child.exitCode === null && (await count()) < TOTAL / 4) await sleep(20);
  child.kill('SIGKILL');
  assert.equal((await ended).code, null);
  assert.ok((await count()) < TOTAL);
}

function sql(file, statements) {
  const db = new Database(join(folder, file), { timeout: 10_000 });
  db.exec(`pragma page_size = 512; ${statements}`);
  return db;
}

const inTable = () => sql('target.db', '').prepare('select count(*) from t').raw().get()[0];
const inFiles = () =>
  Object.entries(packFolder(folder)).flatMap(
    ([path, text]) => (/^written\/[^.]/.test(path) && text.match(/\n/g)) || [],
  ).length;

/** The keys lie far apart, so that the table seems worth dividing. Rows share their `version` in threes. */
const addSourceRows = (from, to) =>
  sql(
    'source.db',
    `create table if not exists s (k integer primary key, id integer, note text, version integer);
    insert into s values ${ids(from, to).map((id) => `(${id * 100_000}, ${id}, 'é😀 ${id}', ${Math.floor(id / 3)})`)}`,
  );

const jobOf = (reader, writer, setting = {}, core) => ({
  core,
  common: { column: { timeZone: 'UTC' } },
  job: { name: 'recorded', setting, content: [{ reader, writer }] },
});

/** `play` works in a new folder, and returns what the fixture needs beside that folder's files. */
async function record(name, files, play) {
  folder = mkdtempSync(join(tmpdir(), 'datax-record-'));
  try {
    unpackFolder(folder, files);
    const fixture = await play();
    rmSync(join(folder, 'job.json'), { force: true });
    const text = JSON.stringify({ ...fixture, files: packFolder(folder) }, null, 2);
    writeFileSync(fixturePath(name), `${text}\n`);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function recordKill(name, files, job, ...args) {
  return record(name, files, async () => {
    const toFiles = job.job.content[0].writer === FILE_WRITER;
    if (!toFiles) sql('target.db', TABLE);
    if (job.job.content[0].reader === TABLE_READER) addSourceRows(0, TOTAL);
    await killMidway(job, toFiles ? inFiles : inTable, ...args);
    return { total: TOTAL, job, args };
  });
}

/** The first run buffers all rows, in small frames, while the target is locked. The second is killed while it delivers them. */
async function leaveBacklog(job) {
  const lock = sql('target.db', `${TABLE}; begin exclusive`);
  await run(job, 1, { speed: { channel: 1, record: 60 } });
  lock.exec('rollback');
  await killMidway(job, inTable);
  return { total: TOTAL, job };
}

await recordKill('run-from-file', { 'rows.csv': csv(0, TOTAL) }, jobOf(CSV_READER, TABLE_WRITER), '--resume');
await recordKill(
  'run-from-table',
  {},
  jobOf(TABLE_READER, TABLE_WRITER, { speed: { channel: 2 } }),
  '--resume',
);
await recordKill('run-into-files', { 'rows.csv': csv(0, TOTAL) }, jobOf(CSV_READER, FILE_WRITER), '--resume');
await recordKill('spool', SPOOL_FILES, jobOf(spoolReader(), TABLE_WRITER));
await recordKill('spool-into-files', SPOOL_FILES, jobOf(spoolReader(), FILE_WRITER));

await record('backlog-of-run', {}, async () => {
  addSourceRows(0, TOTAL);
  const fixture = await leaveBacklog(jobOf(TABLE_READER, TABLE_WRITER, {}, FILE_CHANNEL));
  // The channel now has the only true copy.
  sql('source.db', "update s set note = 'read again'");
  return fixture;
});

await record('backlog-of-spool', SPOOL_FILES, () =>
  leaveBacklog(
    jobOf(spoolReader({ retireOn: 'buffered', deletePolicy: 'immediate' }), TABLE_WRITER, {}, FILE_CHANNEL),
  ),
);

for (const name of ['watermark', 'watermark-of-killed-run'])
  await record(name, {}, async () => {
    const reader = sqlite('source.db').reader({
      table: 's',
      column: ['id', 'note'],
      incremental: { column: 'version' },
    });
    const job = jobOf(reader, TABLE_WRITER);
    sql('target.db', TABLE);
    // Each step ends within a version, so the next has a row at the watermark.
    addSourceRows(0, 20);
    await run(job);
    addSourceRows(20, 80);
    if (name !== 'watermark') await killMidway(job, inTable);
    addSourceRows(80, TOTAL);
    return { total: TOTAL, job };
  });

await record('dirty-file', { 'rows.csv': csv(0, 12) }, async () => {
  sql(
    'target.db',
    `${TABLE}; create trigger odd before insert on t when new.id % 2 begin select raise(abort, 'odd'); end`,
  );
  await run(jobOf(CSV_READER, TABLE_WRITER, { errorLimit: { record: 6 }, dirtyFile: 'dirty.jsonl' }));
  sql('target.db', 'drop trigger odd');
  const reader = { name: 'txtfilereader', parameter: { path: 'dirty.jsonl', fileFormat: 'dirty' } };
  return { total: 12, job: jobOf(reader, TABLE_WRITER) };
});

for (const flavor of ['mariadb', 'postgresql']) {
  const server = await startServer(flavor);
  const connect = flavor === 'postgresql' ? connectAsPostgres : connectAsRoot;
  const admin = await connect(server.port);
  await admin.run(
    `create database d ${flavor === 'postgresql' ? `owner ${server.username}` : 'character set utf8mb4'}`,
  );
  const db = await connect(server.port, 'd');
  await db.run(...(flavor === 'postgresql' ? [`set role ${server.username}`] : []), TABLE);
  await record(`run-into-${flavor === 'postgresql' ? flavor : 'mysql'}`, {}, async () => {
    addSourceRows(0, TOTAL);
    const writer = serverEndpoint(server, 'd').writer({ table: 't' });
    const count = async () => Number((await db.query('select count(*) from t'))[0][0]);
    await killMidway(jobOf(TABLE_READER, writer, { speed: { channel: 2 } }), count, '--resume');
    // A commit that was under way has ended once the tables can be locked.
    await db.run(
      flavor === 'postgresql' ? 'begin; lock t, datax_progress' : 'lock tables t read, datax_progress read',
    );
    const tables = {
      t: await db.query('select * from t'),
      datax_progress: await db.query('select * from datax_progress'),
    };
    // The test puts its own server in place of the writer.
    return {
      total: TOTAL,
      job: jobOf(TABLE_READER, null, { speed: { channel: 2 } }),
      args: ['--resume'],
      tables,
    };
  });
  await Promise.all([db.close(), admin.close()]);
  await server.stop();
}

await record('api', {}, () => ({ names: publishedNames(RELEASE) }));

await record('plugins', {}, async () => {
  const kinds = {
    myreader: 'reader',
    mywriter: 'writer',
    mytransformer: 'transformer',
    eventsreader: 'reader',
  };
  for (const [name, kind] of Object.entries(kinds)) await start(['new', kind, name]).ended;
  const blocks = readFileSync(join(RELEASE, 'docs/plugins.md'), 'utf8').matchAll(
    /^<!-- (\S+) -->\n```\w+\n([^]*?)^```$/gm,
  );
  unpackFolder(folder, Object.fromEntries([...blocks].map(([, path, text]) => [path, text])));
  const types = await start(['plugins', 'eventsreader', '--plugin-dir', '.', '--types']).ended;
  writeFileSync(join(folder, 'eventsreader/options.ts'), types.stdout);
});
