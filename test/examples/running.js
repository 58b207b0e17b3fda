import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from 'vitest';
import { folderWith } from '../files/helpers.js';
import { shell } from '../plugins/helpers.js';
import { runDatax } from '../support/datax.js';
import { DATAX } from '../support/launcher.js';

export const PRINTER = { name: 'streamwriter' };

export const constants = (...values) => ({
  name: 'streamreader',
  parameter: { sliceRecordCount: 1, column: values.map((value) => ({ value })) },
});

/** A spool that takes its files at once. */
export const impatient = ({ name, parameter }) => ({ name, parameter: { ...parameter, minFileAgeSec: 0 } });

/** Runs a job, or one entry of `content`. It must succeed, and know every key. Gives what it prints. */
export async function printedBy(content, { args = [], ...options } = {}) {
  const whole = content.job ? content : { job: { content: [content] } };
  const { code, output, stdout } = await runDatax(whole, { args: ['-q', ...args], ...options });
  expect(code, output).toBe(0);
  expect(output).not.toContain('Unknown key');
  return stdout.replace(/^\d{4}-.* WARN .*\n/gm, '');
}

/** A new working folder with these files, and a shell there that has `datax` on its PATH. */
export function terminal(files = {}) {
  const cwd = folderWith(files);
  mkdirSync(join(cwd, '.bin'));
  symlinkSync(DATAX, join(cwd, '.bin/datax'));
  const PATH = [join(cwd, '.bin'), process.env.PATH].join(delimiter);
  return { cwd, run: (script, env) => shell(`set -e\n${script}`, cwd, { PATH, ...env }) };
}
