import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { folderWith } from '../files/helpers.js';
import { PLUGINS, streamJob } from '../fixtures/probe.js';
import { job } from '../support/datax.js';
import { childEnv, DATAX } from '../support/launcher.js';

export const printing = (value) => streamJob({ reader: { column: [{ value }] } });

export const FAILING = streamJob({ writer: { print: false }, setting: { minRecords: 2 } });

/** A job of the probe plugins. `faults` are the writer's. */
export const probing = (faults, parameter) =>
  job({
    reader: { name: 'probereader' },
    writer: { name: 'probewriter', parameter: { faults, ...parameter } },
  });

/** A job that writes so many rows into the column `n` of a table. */
export function counting(db, table, count, { setting, ...write } = {}) {
  const column = [{ type: 'long', value: 1 }];
  return job({
    reader: { name: 'streamreader', parameter: { sliceRecordCount: count, column } },
    writer: db.writer({ table, column: ['n'], ...write }),
    setting: { speed: { channel: 1 }, ...setting },
  });
}

export const statusesOf = ({ jobs }) => jobs.map(({ status, error }) => error?.code ?? status);

/** A working folder whose folder `jobs` has these files, and the means to run `datax` there with a report. */
export function fleetOf(jobs, others = {}) {
  const toText = (content) => (typeof content === 'string' ? content : JSON.stringify(content));
  const files = Object.entries(jobs).map(([name, content]) => [`jobs/${name}`, toText(content)]);
  const cwd = folderWith({ ...Object.fromEntries(files), ...others });
  const read = (name) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), 'utf8') : '');

  function start(line, env) {
    const args = [...line.split(' '), ...(line.includes('--report') ? [] : ['--report', 'report.json'])];
    const variables = { DATAX_PLUGIN_PATH: PLUGINS, DATAX_STATE_DIR: join(cwd, 'state'), ...env };
    const child = spawn(DATAX, args, { cwd, env: childEnv(variables), stdio: ['ignore', 'pipe', 'pipe'] });
    const printed = { stdout: '', stderr: '', output: '' };
    for (const stream of ['stdout', 'stderr'])
      child[stream].setEncoding('utf8').on('data', (text) => {
        printed[stream] += text;
        printed.output += text;
      });
    onTestFinished(() => void child.kill('SIGKILL'));
    const finished = once(child, 'close').then(([code]) => {
      const report = JSON.parse(read(args[args.indexOf('--report') + 1]) || 'null');
      return { code, ...printed, report };
    });
    return { child, printed, finished };
  }
  return { cwd, read, start, run: (line, env) => start(line, env).finished };
}
