// Runs one command after another through the program that bin/datax starts. Loading Node and the modules is most
// of a short job's cost, and here only the first pays it.

import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import '../fixtures/crash.js';

const PROGRAM = new URL('../../dist/cli.js', import.meta.url);
const EVENTS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'uncaughtException'];
// From here on, the status is that of a timeout or a signal.
const STOPPED = 124;

const { exit, stdout, stderr } = process;
let commands = 0;

/** Timers, requests, connections and file locks: what the end of a process would have put an end to. */
function countHeld() {
  const isLocked = (fd) => {
    try {
      return readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8').includes('\nlock:');
    } catch {
      return false; // It has just been closed.
    }
  };
  const active = process.getActiveResourcesInfo().filter((kind) => kind !== 'PipeWrap');
  return active.length + readdirSync('/proc/self/fd').filter(isLocked).length;
}

process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.on('message', async ({ args, env, cwd, endsProcess, endMark }) => {
  const held = countHeld();
  for (const name of Object.keys(process.env)) if (!(name in env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.argv.splice(2, Infinity, ...args);
  process.channel.unref();

  const status = await new Promise((resolve) => {
    const exitListeners = process.listenerCount('exit');
    process.exit = (code) =>
      endsProcess || code >= STOPPED || process.listenerCount('exit') > exitListeners
        ? exit(code)
        : resolve(code);
    void import(`${PROGRAM}?${++commands}`);
  });
  for (let waits = 0; countHeld() > held; waits++) await (waits < 5 ? sleep(2) : exit(status));

  for (const event of EVENTS) process.removeAllListeners(event);
  process.channel.ref();
  for (const stream of [stdout, stderr]) stream.removeAllListeners('error').write(`${endMark}${status}\n`);
});
