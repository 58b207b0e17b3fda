import { expect, test } from 'vitest';
import { checkMinRecords, exceededAtEnd } from '../../../src/engine/task/record-limits.js';

test.each([
  [{}, 100, 100, undefined],
  [{ record: 2 }, 100, 2, undefined],
  [{ record: 2 }, 100, 3, 'DIRTY_LIMIT'],
  [{ percentage: 0.07 }, 100, 7, undefined],
  [{ percentage: 0.07 }, 100, 8, 'DIRTY_LIMIT'],
  [{ percentage: 0 }, 0, 0, undefined],
  [{ record: 50, percentage: 0.01 }, 100, 50, undefined],
])('errorLimit %j, with %d read and %d dirty', (errorLimit, recordsRead, recordsDirty, code) => {
  expect(exceededAtEnd(errorLimit, { recordsRead, recordsDirty })?.code).toBe(code);
});

test('minRecords is the least number that passes', () => {
  expect(() => checkMinRecords({ minRecords: 90 }, 90)).not.toThrow();
  expect(() => checkMinRecords({ minRecords: 90 }, 89)).toThrow('only 89 record(s) were written');
});
