import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { folderWith } from '../files/helpers.js';
import { childEnv, DATAX } from '../support/launcher.js';

/** A new folder with these files, in which bash has `datax` on its PATH. An object is saved as JSON. */
export function shellIn(files = {}) {
  const saved = (content) =>
    typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content);
  const cwd = folderWith(Object.fromEntries(Object.entries(files).map(([name, one]) => [name, saved(one)])));
  const env = childEnv({ PATH: dirname(DATAX) + delimiter + process.env.PATH });

  /** The test holds the script's stdin. `finished` gives `{ code, stdout, stderr, output }`. */
  function start(script) {
    const child = spawn('bash', ['-o', 'pipefail', '-c', script], { cwd, env });
    const printed = { stdout: '', stderr: '' };
    for (const stream of Object.keys(printed))
      child[stream].setEncoding('utf8').on('data', (text) => (printed[stream] += text));
    child.stdin.on('error', () => {});
    onTestFinished(() => void child.kill('SIGKILL'));
    const finished = once(child, 'close').then(([code]) => ({
      code,
      ...printed,
      output: printed.stdout + printed.stderr,
    }));
    return { child, printed, finished };
  }

  function attempt(script) {
    const { child, finished } = start(script);
    child.stdin.end();
    return finished;
  }

  /** Every command of the script must succeed. Gives its stdout. */
  async function run(script) {
    const { code, stdout, output } = await attempt(`set -e\n${script}`);
    if (code !== 0) throw new Error(`${script} ended with ${code}:\n${output.slice(-3000)}`);
    return stdout;
  }

  return { cwd, start, attempt, run, text: (name) => readFileSync(join(cwd, name), 'utf8') };
}

/** CSV with a header, whose ids run from `first`. */
export const csvOf = (count, first = 0) =>
  `id,note\n${Array.from({ length: count }, (_, row) => `${first + row},note ${first + row} of many\n`).join('')}`;

/** More rows than the part of a pipe that is kept in memory. */
export const MANY = 500_000;

export const TERMINAL = join(import.meta.dirname, '../fixtures/terminal.py');
