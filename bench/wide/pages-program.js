// A plain script as a baseline: node pages-program.js PAGES CSV HEADER
import { openSync, writeSync } from 'node:fs';
import { pagesOf } from './plugins/pagereader/index.js';

const [source, target, header] = process.argv.slice(2);
const file = openSync(target, 'w');
const field = (value) =>
  typeof value === 'string' && /[",\r\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value;

writeSync(file, `${header}\n`);
for await (const rows of pagesOf(source))
  writeSync(file, rows.map((row) => `${Object.values(row).map(field)}\n`).join(''));
