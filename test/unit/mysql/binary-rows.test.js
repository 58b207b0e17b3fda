import { expect, test } from 'vitest';
import { BinaryRowDecoder } from '../../../plugins/mysql/reader/binary-row-decoder.ts';
import { TYPE } from '../../../plugins/mysql/reader/fields.ts';

test.each([
  ['a cut number', TYPE.LONG, '01'],
  ['a date of one byte, before the next row', TYPE.DATE, '0107'],
  ['more than a second of microseconds', TYPE.TIME, '0c0000000000010203ffffff00'],
])('%s is refused', (_, columnType, hex) => {
  const decoder = new BinaryRowDecoder([{ name: 'a', type: 'string' }], [{ columnType, decimals: 6 }]);
  const row = Buffer.from(`0000${hex}`, 'hex');
  expect(() => decoder.add(row, 0, row.length)).toThrow('does not match its columns');
});
