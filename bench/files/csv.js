// The source tables as text. The server makes the files and the checksums, so they owe nothing to datax.

import { appendFileSync, createReadStream, linkSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { crc32 } from 'node:zlib';
import { toFingerprint } from '../fingerprint.js';
import { measureAll } from '../measure.js';
import { intoFile, mysqlClient } from '../mysql/client.js';
import { sourceTable } from '../mysql/servers.js';

const TYPES = ['long', 'long', 'string', 'double', 'double', 'date', 'date', 'string', 'string', 'string'];

export const NULL_FORMAT = '\\N';
export const TYPED_COLUMNS = TYPES.map((type, index) => ({ index, type }));

// A layout is a delimiter, a character set, and SQL for the cells that are not as stored. Only a note needs quotes.
const QUOTED = { note: String.raw`ifnull(concat('"', replace(note, '"', '""'), '"'), '\\N')` };
export const CSV = { delimiter: ',', charset: 'utf8mb4', cells: QUOTED };
export const TSV = { ...CSV, delimiter: '\t' };

function lineSql({ columns }, { delimiter, charset, cells }) {
  const values = Object.keys(columns).map((name) => cells[name] ?? name);
  return `convert(concat_ws('${delimiter}', ${values}) using ${charset})`;
}

/** The fixture of a table in two files, `halves`. */
export async function textFiles(stage, shape, layout) {
  const { source, halves } = await stage.use(sourceTable, 'mariadb', shape);
  const folder = stage.freshFolder(`${shape.name}-${layout.charset}`);
  const files = halves.map((_, index) => join(folder, `half-${index}.csv`));
  const { command, env } = await mysqlClient(source, layout.charset);
  const select = (half) => `select ${lineSql(shape, layout)} from ${shape.name} where ${half}`;
  await measureAll(
    halves.map((half, index) => [intoFile(files[index], command(select(half), '--raw'))]),
    env,
  );
  return { halves: files, bytes: files.reduce((sum, file) => sum + statSync(file).size, 0) };
}

/** The fixture of a table in one file. */
export async function wholeFile(stage, shape) {
  const file = join(stage.freshFolder(`${shape.name}-whole`), 'whole.csv');
  for (const half of (await stage.use(textFiles, shape, CSV)).halves)
    appendFileSync(file, readFileSync(half));
  return file;
}

/** The fixture of the fingerprint of a table's lines. */
export async function expectedLines(stage, shape, layout) {
  const { source } = await stage.use(sourceTable, 'mariadb', shape);
  const [sums] = await source.query(
    `select count(*), sum(crc32(${lineSql(shape, layout)})) from ${shape.name}`,
  );
  return toFingerprint(sums);
}

/** The count of the lines in a folder's files, and a sum of their checksums. */
export async function lineSums(folder) {
  let count = 0;
  let sum = 0;
  for (const name of readdirSync(folder).filter((one) => !one.startsWith('.')))
    for await (const line of createInterface(createReadStream(join(folder, name)))) {
      count++;
      // Whole checksums of five million lines add up to more than a double holds.
      sum += crc32(line) % 1_000_003;
    }
  return [count, sum];
}

/** Fills a folder with links to these files, and returns it. */
export function linkInto(folder, files) {
  files.forEach((file, index) => linkSync(file, join(folder, `${index}-${basename(file)}`)));
  return folder;
}
