import { EventEmitter } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, onTestFinished } from 'vitest';
import { startInRunner, startOwnProcess, suitsRunner } from './processes.js';
import { isFullRun } from './sweep.js';

export { job } from './jobs.js';

let needsOwnProcess = false;

/** For a suite about the process itself: each command is a new bin/datax, and `child` is its ChildProcess. */
export function useOwnProcesses() {
  beforeAll(() => {
    needsOwnProcess = true;
    return () => void (needsOwnProcess = false);
  });
}

/** A new folder, removed when the current test finishes. */
export function tempDir() {
  const folder = mkdtempSync(join(tmpdir(), 'datax-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Runs datax with exactly these arguments. Gives `{ code, signal, stdout, stderr, output }`. */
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

/**
 * `options` has `env`, `cwd` and `endsProcess`. The last is for a job that leaves a spool's locks behind, since
 * only those of a dead process are free at once. `prefersRunner` is for a sweep of data, which even the full run need
 * not give a process for each job.
 */
function startCommand(args, options = {}) {
  const start =
    (isFullRun && !options.prefersRunner) || needsOwnProcess || !suitsRunner(options)
      ? startOwnProcess
      : startInRunner;
  const printed = { stdout: '', stderr: '', output: '' };
  const printing = new EventEmitter();
  const { child, ended } = start(args, options, (stream, text) => {
    printed[stream] += text;
    printed.output += text;
    printing.emit(stream);
  });
  const finished = ended.then((outcome) => ({ ...outcome, ...printed }));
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
        printing.off('stdout', check);
        resolve(match);
      };
      printing.on('stdout', check);
      check();
      finished.then(
        () => reject(new Error(`datax ended without printing ${pattern}:\n${printed.output}`)),
        reject,
      );
    });
  }

  return { child, waitFor, finished };
}
