import { execFile, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { childEnv, DATAX } from './launcher.js';

export const NO_PYTHON = spawnSync('python3', ['--version']).status !== 0 && !process.env.CI;

const TERMINAL = join(import.meta.dirname, '../fixtures/terminal.py');
const ESCAPE = '\x1b';

/**
 * Runs a shell line, in which `datax` is the command, on a terminal. Gives its `code`, the `lines` that stay on the
 * screen, and as `drawn` the texts that were shown for a while and erased.
 */
export function onTerminal(line, { cwd, columns = 80, env } = {}) {
  const script = `stty cols ${columns}; datax() { "$DATAX" "$@"; }; ${line}`;
  const options = { cwd, env: childEnv({ DATAX, TERM: 'xterm', ...env }) };
  return new Promise((resolve) =>
    execFile('python3', [TERMINAL, 'sh', '-c', script], options, (error, output) =>
      resolve({ code: error?.code ?? 0, ...screenOf(output) }),
    ),
  );
}

function screenOf(output) {
  const drawn = [];
  const lines = output.split(/\r*\n/).map((line) => {
    const texts = line.replaceAll(`${ESCAPE}[?7l`, '').replaceAll(`${ESCAPE}[?7h`, '').split(`${ESCAPE}[J`);
    drawn.push(...texts.slice(0, -1).map((text) => text.replaceAll('\r', '')));
    return texts.at(-1);
  });
  return { lines: lines.at(-1) === '' ? lines.slice(0, -1) : lines, drawn: drawn.filter(Boolean) };
}
