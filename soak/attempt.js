import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { childEnv, DATAX } from '../test/support/launcher.js';

// Longer than all the retries of a task whose server has gone silent.
const HANG_MS = 300_000;
const running = new Set();

process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/** One process of a job. `rowsMoved` follows its progress lines. */
export function startAttempt({ args, env, logFile }) {
  const child = spawn(DATAX, args, {
    env: childEnv(env),
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  running.add(child);
  const attempt = {
    pid: child.pid,
    logFile,
    output: '',
    rowsMoved: 0,
    /** The signals that it was sent. */
    signals: [],
    isAlive: () => child.exitCode === null && child.signalCode === null,
    signal(name) {
      attempt.signals.push(name);
      child.kill(name);
    },
    /** Resolves once `test` holds after some output, or the process has ended. */
    until(test) {
      const met = new Promise((resolve) => {
        const check = () => test() && resolve();
        child.stdout.on('data', check);
        check();
      });
      return Promise.race([met, attempt.ended]);
    },
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      attempt.output += text;
      const before = attempt.rowsMoved;
      for (const [, count] of text.matchAll(/Total (\d+) records/g)) attempt.rowsMoved = Number(count);
      // A task has few attempts, and each gets all the retries.
      if (attempt.rowsMoved !== before || /failed on attempt \d+ of/.test(text)) watchdog.refresh();
    });
  }
  const watchdog = setTimeout(() => {
    attempt.hasHung = true;
    child.kill('SIGKILL');
  }, HANG_MS);
  attempt.ended = once(child, 'close').then(([code, signal]) => {
    clearTimeout(watchdog);
    running.delete(child);
    const errorCode = code === 0 ? undefined : attempt.output.match(/(?<=\[)[A-Z_]{2,}(?=\] )/g)?.at(-1);
    Object.assign(attempt, { code, endedBy: signal, errorCode });
    writeFileSync(logFile, `${attempt.output}\nEnded with ${code ?? signal}, after [${attempt.signals}]\n`);
  });
  return attempt;
}

// What a fault can cause. Any other code blames the job, the data or the stored progress.
const FAULT_CODES = ['CONNECT', 'CONNECTION_LOST', 'STALLED', 'IO', 'SQL', 'BUSY', 'CHANNEL', 'INTERRUPTED'];

/** Throws unless an ended process succeeded, died of our signal, or failed with an error that a fault explains. */
export function requireOrderlyEnd(attempt, secrets, isExcused = false) {
  const { code, endedBy, errorCode, output, signals } = attempt;
  const fail = (what) => {
    throw new Error(`The job ${what}. See ${attempt.logFile}, which ends:\n${output.slice(-700)}`);
  };
  if (attempt.hasHung) fail(`hung, with no progress for ${HANG_MS / 1000} s`);
  if (secrets.some((secret) => output.includes(secret))) fail('printed a secret');
  if (/^\s+at .*:\d+:\d+\)?$/m.test(output)) fail('printed a stack');
  if (code === 0 || isExcused || signals.includes(endedBy) || FAULT_CODES.includes(errorCode)) return;
  fail(`ended with ${code ?? endedBy} and ${errorCode ?? 'no error code'}`);
}
