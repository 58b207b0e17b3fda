import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

// Each input line names the process group now running, or none. Input ends when we close it or die, even
// by SIGKILL, which no signal handler of ours could cover. A dying server may still add a file: try twice.
const JANITOR = `
  while read -r line; do group=$line; done
  [ -z "$group" ] || kill -9 "-$group"
  rm -rf "$1" || { sleep 1; rm -rf "$1"; }
`;

/** A temporary folder, and one program at a time working in it, neither of which outlives this process. */
export function createScratchSpace(name) {
  const folder = mkdtempSync(join(tmpdir(), `datax-${name}-`));
  // Detached, so that Ctrl-C does not end the janitor before it has done its work.
  const janitor = spawn('sh', ['-c', JANITOR, 'janitor', folder], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const cleaned = once(janitor, 'exit');
  const nowRunning = (group) => janitor.stdin.writable && janitor.stdin.write(`${group ?? ''}\n`);
  let exited;

  return {
    folder,

    /** Returns the program's output so far, a promise of its exit code, and a way to wait for some text. */
    start(program, args, env, user = {}) {
      const child = spawn(program, args, {
        ...user,
        cwd: folder,
        env: { ...process.env, ...env },
        detached: true,
        stdio: ['ignore', 'pipe', 'pipe'],
      });
      nowRunning(child.pid);
      let log = '';
      const append = (text) => {
        log += text;
        child.emit('log');
      };
      child.stdout.on('data', append);
      child.stderr.on('data', append);
      child.on('error', (error) => append(error.message));
      child.on('exit', () => nowRunning(undefined));
      exited = new Promise((resolve) => child.on('close', resolve));
      return {
        exited,
        kill: (signal = 'SIGKILL') => process.kill(-child.pid, signal),
        log: () => log,
        logged: (text) => new Promise((resolve) => child.on('log', () => log.includes(text) && resolve())),
      };
    },

    async remove() {
      janitor.stdin.end();
      await Promise.all([cleaned, exited]);
    },
  };
}
