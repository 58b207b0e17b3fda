import { expect, test } from 'vitest';
import { check } from '../../../soak/fuzz/targets/postgresql-rows.js';

// The check throws at a message that only wraps one of the runtime's.
test('a message that is shorter than its fields is refused', async () => {
  const [copyStart, damaged] = ['48000000090000010000', '7400000006300a'];
  const reply = Buffer.from(copyStart + damaged, 'hex');
  expect(await check({ types: [25], lines: [], layer: 'stream', reply, pieceBytes: 200 })).toBe('refused');
});
