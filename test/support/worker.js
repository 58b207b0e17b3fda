import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { childEnv, DATAX } from './launcher.js';

const running = new Set();
process.once('exit', () => running.forEach((signalAll) => signalAll('SIGKILL')));

/** Starts `datax worker` in a process group of its own, which stands for its machine. `launcher` goes before it. */
export async function startWorker(args, { env, cwd, launcher = [] } = {}) {
  const [program, ...words] = [...launcher, DATAX, 'worker', ...args];
  const child = spawn(program, words, { cwd, env: childEnv(env), detached: true });
  const exited = once(child, 'exit');
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => child.emit('output', (output += text)));
  const signalAll = (name) =>
    child.exitCode === null && child.signalCode === null && process.kill(-child.pid, name);
  running.add(signalAll);
  child.once('exit', () => running.delete(signalAll));
  const ready = new Promise((resolve) => child.on('output', () => output.includes('is ready') && resolve()));
  if (await Promise.race([ready, exited])) throw new Error(`The worker did not start:\n${output}`);
  return {
    child,
    exited,
    signalAll,
    output: () => output,
    async stop() {
      signalAll('SIGKILL');
      await exited;
    },
  };
}
