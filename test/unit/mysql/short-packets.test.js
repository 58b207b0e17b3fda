import { expect, test } from 'vitest';
import { text, textRows } from '../../../soak/fuzz/targets/mysql-rows.js';

// The check throws at a message that only wraps one of the runtime's.
test.each([
  ['0161', 'read'],
  ['ff', 'refused'],
  ['ff04', 'refused'],
  ['fe', 'refused'],
  ['fe000002', 'refused'],
  ['fe000002000000', 'refused'],
])('a row packet of %s is %s, and is no error or end of the rows', async (hex, outcome) => {
  expect(await text.check(textRows([Buffer.from(hex, 'hex')]))).toBe(outcome);
});

test('a false end of the rows that announces another result is refused', async () => {
  const rows = ['fe00000a00', '0004', '0161'].map((hex) => Buffer.from(hex, 'hex'));
  expect(await text.check(textRows(rows))).toBe('refused');
});
