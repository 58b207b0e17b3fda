import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { childEnv, DATAX } from './launcher.js';

export { job } from './jobs.js';

/** A new folder, removed when the current test finishes. */
export function tempDir() {
  const folder = mkdtempSync(join(tmpdir(), 'datax-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Runs bin/datax with exactly these arguments. Gives `{ code, signal, stdout, stderr, output }`. */
export function runCommand(args, options) {
  return startCommand(args, options).finished;
}

/** Runs a job (an object, or a job file's text). Gives what runCommand does, and `report` if one was written. */
export function runDatax(job, options) {
  return startDatax(job, options).finished;
}

/** Like runDatax, for tests that act while the job runs. Returns `{ child, waitFor, finished }`. */
export function startDatax(job, { args = [], ...options } = {}) {
  const folder = tempDir();
  const jobFile = join(folder, 'job.json');
  const reportFile = join(folder, 'report.json');
  writeFileSync(
    jobFile,
    typeof job === 'string' || Buffer.isBuffer(job) ? job : JSON.stringify(job, null, 2),
  );

  const command = startCommand(['-job', jobFile, '--report', reportFile, ...args], options);
  const finished = command.finished.then((result) => ({
    ...result,
    report: existsSync(reportFile) ? JSON.parse(readFileSync(reportFile, 'utf8') || 'null') : undefined,
  }));
  return { ...command, finished };
}

function startCommand(args, { env, cwd } = {}) {
  const child = spawn(DATAX, args, { cwd, env: childEnv(env), stdio: ['ignore', 'pipe', 'pipe'] });
  const printed = { stdout: '', stderr: '', output: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      printed[stream] += text;
      printed.output += text;
    });
  }
  const finished = once(child, 'close').then(([code, signal]) => ({ code, signal, ...printed }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await Promise.allSettled([finished]);
  });

  /** Resolves with the match once stdout has one; rejects if the command ends first. */
  function waitFor(pattern) {
    return new Promise((resolve, reject) => {
      const check = () => {
        const match = printed.stdout.match(pattern);
        if (!match) return;
        child.stdout.off('data', check);
        resolve(match);
      };
      child.stdout.on('data', check);
      check();
      finished.then(
        () => reject(new Error(`datax ended without printing ${pattern}:\n${printed.output}`)),
        reject,
      );
    });
  }

  return { child, waitFor, finished };
}
