// The two ends of a trial. A source gives a job's `reader`. A target gives its `writer`, and `fingerprint()` of what arrived.

import { join } from 'node:path';
import { job } from '../../test/support/jobs.js';
import { measureDatax, SETTING } from '../datax.js';
import { assertSame } from '../fingerprint.js';
import { fileOf, fingerprintOf, rowsOf } from './files.js';

export function fromFile(format) {
  return async (stage, shape) => {
    const path = await fileOf(stage, shape, format);
    return { path, format, reader: { name: 'txtfilereader', parameter: { path, ...format.reader(shape) } } };
  };
}

export function intoFiles(format) {
  return (stage, shape) => {
    const path = stage.freshFolder('output');
    const parameter = { path, fileName: 'out', writeMode: 'truncate', ...format.writer(shape) };
    const fingerprint = () => fingerprintOf(format.typed(join(path, '*'), shape));
    return { path, format, writer: { name: 'txtfilewriter', parameter }, fingerprint };
  };
}

const changed = async (stage, shape, change) => fingerprintOf(change((await stage.use(rowsOf, shape)).from));

/**
 * The trial of `copy(source, target, shape)`. It fails unless every cell has arrived, or with `countsOnly` every row.
 * `change` makes the query of the expected rows from the source's.
 */
export function trialOf(shape, from, into, copy, { countsOnly = false, change } = {}) {
  return async (stage) => {
    const expected = change
      ? await stage.use(changed, shape, change)
      : (await stage.use(rowsOf, shape)).expected;
    const [source, target] = [await from(stage, shape), await into(stage, shape)];
    const result = await copy(source, target, shape);
    const found = await target.fingerprint();
    assertSame(countsOnly ? { ...expected, count: found.count } : found, expected);
    return result;
  };
}

export const byDatax =
  ({ transformer, setting, ...options } = {}) =>
  ({ reader }, { writer }) =>
    measureDatax(job({ reader, writer, transformer, setting: { ...SETTING, ...setting } }), options);
