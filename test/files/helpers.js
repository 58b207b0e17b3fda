import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect } from 'vitest';
import { job, runDatax, tempDir } from '../support/datax.js';

/** A new folder with these files in it. */
export function folderWith(files = {}) {
  const folder = tempDir();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** The id in the name of an earlier run's file. */
export const EARLIER = '0a1b2c3d_0000_4000_8000_0123456789ab';

export const namesIn = (folder) => readdirSync(folder).sort();
export const textsIn = (folder) => namesIn(folder).map((name) => readFileSync(join(folder, name), 'utf8'));

export const fileReader = (path, parameter) => ({ name: 'txtfilereader', parameter: { path, ...parameter } });

export const fileWriter = (path, parameter) => ({
  name: 'txtfilewriter',
  parameter: { path, fileName: 'out', writeMode: 'truncate', ...parameter },
});

/** Prints the rows at `path`, with tabs between the values. */
export function print(path, parameter, rest) {
  const printing = job({ reader: fileReader(path, parameter), writer: { name: 'streamwriter' }, ...rest });
  return runDatax(printing, { args: ['-q'] });
}

/** A job that copies `files` into the folder `to`. Other keys go to `job`. */
export function copyJob(files, to, { reader, writer, ...rest } = {}) {
  return job({ reader: fileReader(folderWith(files), reader), writer: fileWriter(to, writer), ...rest });
}

export const copy = (...args) => runDatax(copyJob(...args));

/** Lines like `7,value 7`, from 0. */
export const numberedLines = (count) =>
  Array.from({ length: count }, (_, id) => `${id},value ${id}\n`).join('');

/** Reads `files` through a job. Gives what `runDatax` does, and the `rows` that arrived, as text or null. */
export async function load(files, parameter, rest) {
  const to = tempDir();
  const reader = fileReader(folderWith(typeof files === 'string' ? { 'in.csv': files } : files), parameter);
  const writer = fileWriter(to, { fileFormat: 'csv', nullFormat: '\\N', singleFile: true });
  const result = await runDatax(job({ reader, writer, common: { column: { timeZone: 'UTC' } }, ...rest }));
  const cast = (value, { quoting }) => (value === '\\N' && !quoting ? null : value);
  return { ...result, rows: result.code === 0 ? parse(textsIn(to).join(''), { cast }) : undefined };
}

/** The rows of a job that must succeed. */
export async function loaded(...args) {
  const { code, output, rows } = await load(...args);
  expect(code, output).toBe(0);
  return rows;
}

/** The error of a job that must fail. */
export async function refusal(...args) {
  const { code, output, report } = await load(...args);
  expect(code, output).not.toBe(0);
  return report?.error.message ?? output;
}

/** Files as a spreadsheet saves them, the keys that any reader of files needs for them, and the lines that it prints. */
export const SAVED = {
  files: { 'a.txt': 'Report;\nNr;price\n1;2,5\nTotal;2,5\n', 'b.txt': 'id|price\n2|N/A\nend\n' },
  parameter: {
    column: [
      { name: 'id', aliases: ['Nr'] },
      { name: 'price', type: 'double' },
    ],
    numberFormat: '1.234,5',
    nullFormat: ['N/A', 'NULL'],
    skipFooter: 1,
  },
  printed: ['1\t2.5', '2\tnull'],
};
