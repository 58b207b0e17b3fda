// Trials that write text files and check them.

import { createReadStream, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { job } from '../../test/support/jobs.js';
import { measureDatax, SETTING } from '../datax.js';
import { assertSame, toFingerprint } from '../fingerprint.js';
import { ORDERS } from '../mysql/shapes.js';
import { CSV, expectedLines, linkInto, NULL_FORMAT, textFiles, TSV, wholeFile } from './csv.js';

/** The trial of `write(stage, folder)`, whose lines must be `copies` times those of a table in this layout. */
export function intoFiles(write, { shape = ORDERS, layout = TSV, copies } = {}) {
  return async (stage) => {
    const expected = await stage.use(expectedLines, shape, layout);
    const folder = stage.freshFolder('output');
    const result = await write(stage, folder);
    assertSame(await fingerprint(folder), expected, copies);
    return result;
  };
}

/** `readerOf(stage)` gives the job's reader, and its input's size in `bytes` where that is compared. */
export function dataxToTsv(readerOf, options = {}) {
  const { write, transformer, core } = options;
  return intoFiles(async (stage, path) => {
    const { bytes, ...reader } = await readerOf(stage);
    const format = { fileFormat: 'csv', fieldDelimiter: '\t', nullFormat: NULL_FORMAT };
    const parameter = { path, fileName: 'orders', writeMode: 'truncate', ...format, ...write };
    const conversion = job({ reader, writer: { name: 'txtfilewriter', parameter }, setting: SETTING, core });
    conversion.job.content[0].transformer = transformer;
    return { ...(await measureDatax(conversion)), bytes };
  }, options);
}

export function fileReader(path, parameter) {
  return { name: 'txtfilereader', parameter: { path, nullFormat: NULL_FORMAT, ...parameter } };
}

export async function halvesReader(stage, parameter, shape = ORDERS, layout = CSV) {
  const { halves, bytes } = await stage.use(textFiles, shape, layout);
  return { ...fileReader(halves, parameter), bytes };
}

export async function wholeReader(stage) {
  return fileReader(await stage.use(wholeFile, ORDERS));
}

/** A spool gets links to the two halves, in a new folder. */
export async function spoolReader(stage, parameter) {
  const spoolDir = linkInto(stage.freshFolder('spool'), (await stage.use(textFiles, ORDERS, CSV)).halves);
  return { name: 'spooldirreader', parameter: { spoolDir, nullFormat: NULL_FORMAT, ...parameter } };
}

async function fingerprint(folder) {
  let [count, sum] = [0, 0];
  for (const name of readdirSync(folder).filter((entry) => !entry.startsWith('.'))) {
    let partial = 0;
    for await (const chunk of createReadStream(join(folder, name), { highWaterMark: 1 << 20 })) {
      let start = 0;
      for (let end; (end = chunk.indexOf(0x0a, start)) >= 0; start = end + 1, partial = 0, count++)
        sum = (sum + crc32(chunk.subarray(start, end), partial)) >>> 0;
      if (start < chunk.length) partial = crc32(chunk.subarray(start), partial);
    }
  }
  return toFingerprint([count, sum]);
}
