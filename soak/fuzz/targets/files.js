import assert from 'node:assert/strict';
import { read } from '../../../test/unit/files/helpers.js';
import { attempt } from '../oracle.js';

/** Checks and reads a file as a job would. */
export async function readFile(bytes, options, { name = 'in', chunkSize } = {}) {
  const result = await attempt(() =>
    read(bytes, { maxRecordBytes: 1 << 20, ...options }, { name, chunkSize }),
  );
  assert(!result.error?.transient, `damage is taken for a passing fault: ${result.error?.message}`);
  return result;
}

export const outcomeOf = ({ value }) => (!value ? 'refused' : value.dirty.length > 0 ? 'dirty' : 'read');
