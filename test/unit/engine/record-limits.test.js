import { expect, test } from 'vitest';
import { exceededAtEnd, exceededSoFar } from '../../../src/engine/record-limits.js';

test.each([
  [{}, 0, 100, 100, undefined],
  [{ record: 2 }, 0, 100, 2, undefined],
  [{ record: 2 }, 0, 100, 3, 'DIRTY_LIMIT'],
  [{ percentage: 0.07 }, 0, 100, 7, undefined],
  [{ percentage: 0.07 }, 0, 100, 8, 'DIRTY_LIMIT'],
  [{ percentage: 0 }, 0, 0, 0, undefined],
  [{ record: 50, percentage: 0.01 }, 0, 100, 50, undefined],
  [{}, 90, 100, 10, undefined],
  [{}, 90, 100, 11, 'MIN_RECORDS'],
])(
  'errorLimit %j and minRecords %d, with %d read and %d dirty',
  (errorLimit, minRecords, read, dirty, code) => {
    const totals = { recordsRead: read, recordsDirty: dirty, recordsWritten: read - dirty };
    const error = exceededSoFar(errorLimit, totals) ?? exceededAtEnd({ errorLimit, minRecords }, totals);
    expect(error?.code).toBe(code);
  },
);
