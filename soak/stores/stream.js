import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { rowOf } from '../rows.js';

const TYPES = { note: 'string', amount: 'double', ratio: 'double', flag: 'bool' };

/** streamreader repeats one row, and streamwriter writes lines without quoting. */
export function openStream({ folder }, { columns, channels }) {
  const file = join(folder, 'rows.txt');
  let rows;
  return {
    add: (all) => void (rows = all),
    reader: () => ({
      name: 'streamreader',
      parameter: {
        sliceRecordCount: rows.length / channels,
        column: columns.map((name) => ({ type: TYPES[name] ?? 'long', value: rows[0][name] })),
      },
    }),
    writer: () => ({ name: 'streamwriter', parameter: { path: folder, fileName: 'rows.txt' } }),
    read() {
      const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
      const cellsOf = (line) => line.split('\t').map((cell) => (cell === 'null' ? null : cell));
      return lines.map((line) => rowOf(columns, cellsOf(line)));
    },
  };
}
