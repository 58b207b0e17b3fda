import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { job } from '../../test/support/jobs.js';
import { childEnv } from '../../test/support/launcher.js';
import { launcher } from '../other-build.js';
import { CSV, linkInto, NULL_FORMAT, textFiles } from '../files/csv.js';
import { mysqlServer } from '../mysql/servers.js';
import { ORDERS } from '../mysql/shapes.js';
import { createTable } from '../mysql/table.js';
import { TENFOLD } from './common.js';

export const FILE_CHANNEL = { transport: { channel: { class: 'file', file: { writerRetrySec: 3600 } } } };
const DELIVERING_MS = 2000;
const REOPENINGS = 9;

/** A way to the target server, which is shut until `isOpen` is set. */
async function startGate({ server }) {
  const gate = createServer({ noDelay: true }, (client) => {
    if (!gate.isOpen) return client.destroy();
    pipeline(client, connect({ host: '127.0.0.1', port: server.port, noDelay: true }), client, () => {});
  });
  await once(gate.listen(0, '127.0.0.1'), 'listening');
  return gate;
}

/** A new spool of `copies` times half the table, and its job. */
async function spoolJob(stage, gate, name, copies, core) {
  const { halves } = await stage.use(textFiles, ORDERS, CSV);
  const target = await stage.use(mysqlServer, 'mariadb', 'target');
  const folder = stage.freshFolder(name);
  const spoolDir = linkInto(stage.freshFolder(`${name}-spool`), Array(copies).fill(halves[0]));
  const reader = { name: 'spooldirreader', parameter: { spoolDir, nullFormat: NULL_FORMAT } };
  const writer = target.writer({ table: 'orders', port: gate.address().port });
  writeFileSync(join(folder, 'job.json'), JSON.stringify(job({ reader, writer, core })));
  return folder;
}

/** Runs a job until `isTime` resolves, and kills it. Gives the seconds until then, and its peak memory. */
async function runAndKill(folder, isTime, lingerMs = 0) {
  const started = performance.now();
  const env = childEnv({ DATAX_STATE_DIR: folder });
  const child = spawn(launcher(), [join(folder, 'job.json')], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  await Promise.race([
    isTime(child),
    exited.then(([code]) => Promise.reject(new Error(`datax exited with ${code}.`))),
  ]);
  const wall = (performance.now() - started) / 1000;
  await sleep(lingerMs);
  const memory = (/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1] * 1024) / 1e6;
  child.kill('SIGKILL');
  await exited;
  return { wall, memory };
}

const firstWrite = ({ stdout }) =>
  new Promise((resolve) => stdout.on('data', (text) => text.includes('Writing orders') && resolve()));

function backlogIn(folder) {
  const slots = readdirSync(folder, { recursive: true }).filter((name) => /checkpoint-0\.\d$/.test(name));
  const rowsIn = (name) =>
    /"committed":\{"at":\d+,"rows":(\d+)/.exec(readFileSync(join(folder, name), 'utf8'))?.[1];
  return Math.max(0, ...slots.map((name) => Number(rowsIn(name) ?? 0)));
}

/** The fixture of a job that was killed with `copies` times half the table in its channel. */
async function killedJob(stage, copies) {
  const target = await stage.use(mysqlServer, 'mariadb', 'target');
  const gate = await startGate(target);
  stage.onClose(() => gate.close());
  // The spool holds more, so that every kill comes while the channel is being written.
  const folder = await spoolJob(stage, gate, `backlog-${copies}`, copies + 2, FILE_CHANNEL);
  await target.run('set global local_infile = ON');
  await createTable(target, ORDERS, { keyed: false });
  const filling = await runAndKill(folder, async ({ stdout }) => {
    for (stdout.resume(); backlogIn(folder) < Math.floor(stage.rows / 2) * copies;) await sleep(20);
  });
  gate.isOpen = true;
  return { gate, folder, filling };
}

function reopening(copies, waiting) {
  return {
    name: 'reopening',
    work: `reopening after SIGKILL, with ${waiting} waiting`,
    against: 'the memory channel',
    ours: async (stage) => runAndKill((await stage.use(killedJob, copies)).folder, firstWrite),
    async baseline(stage) {
      const { gate } = await stage.use(killedJob, copies);
      return runAndKill(await spoolJob(stage, gate, `memory-${performance.now()}`, 1), firstWrite);
    },
    runs: REOPENINGS,
    maxExcess: 0.1,
    note: `Reopening is timed from the start of the process until the writer has its first batch, over ${REOPENINGS} runs.`,
  };
}

function peakWith(copies) {
  return async (stage) => {
    const { folder, filling } = await stage.use(killedJob, copies);
    const delivering = await runAndKill(folder, firstWrite, DELIVERING_MS);
    return { memory: Math.max(filling.memory, delivering.memory) };
  };
}

const lines = [
  reopening(1, 'half the rows'),
  reopening(TENFOLD, 'five times the rows'),
  {
    name: 'tenfold',
    work: 'ten times the backlog',
    against: 'the smaller backlog',
    ours: peakWith(TENFOLD),
    baseline: peakWith(1),
    runs: 1,
    metric: 'memory',
    maxRatio: 1.2,
  },
];

// Only Linux tells the peak memory of a process that is about to be killed.
export const backlog = {
  name: 'backlog',
  title: "The file channel's backlog",
  lines: process.platform === 'linux' ? lines : [],
};
