import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BatchCodec } from '../../../src/file-channel/log/batch-codec.js';
import { BatchBuilder } from '../../../src/record/batch-builder.js';

const SCHEMA = [
  { name: 'a', type: 'string' },
  { name: 'b', type: 'bytes' },
];

function roundTrip(batch) {
  const { note, data } = new BatchCodec().encode(batch);
  const bytes = Buffer.concat(data);
  const copy = new BatchCodec().decode(
    JSON.parse(JSON.stringify(note)),
    batch.rowCount,
    bytes.length,
    (into) => bytes.copy(into),
  );
  return { copy, size: bytes.length };
}

test('any cells, in any places of their bytes, come back with their origins', () => {
  const span = fc.option(fc.tuple(fc.nat(400), fc.nat(300)));
  const row = fc.tuple(span, span, fc.constantFrom(1, 1, 1, 5), fc.nat(30));
  fc.assert(
    fc.property(fc.array(row, { minLength: 1, maxLength: 40 }), fc.nat(39), (rows, from) => {
      const builder = new BatchBuilder(SCHEMA, 1000);
      const text = Buffer.from(Array.from({ length: 700 }, (_, at) => 32 + ((at * 7) % 90)));
      builder.append(text, 0, text.length);
      let [file, line] = [0, 0];
      const origins = rows.map(([a, b, step, newFile]) => {
        for (const cell of [a, b]) builder.addSpan(...(cell ? [cell[0], cell[0] + cell[1]] : [-1, -1]));
        builder.endRow();
        return { file: `f${(file += Number(newFile === 0))}`, line: (line += step) };
      });
      const batch = builder
        .finish(undefined, (index) => origins[index])
        .slice(from % rows.length, rows.length);
      const { copy } = roundTrip(batch);
      expect([...copy.rows()]).toEqual([...batch.rows()]);
      expect([...copy.rows()].map((_, index) => copy.origin(index))).toEqual(
        origins.slice(from % rows.length),
      );
    }),
    { seed: 5, numRuns: 300 },
  );
});

test('a cell costs about a byte, and a slice only its own rows', () => {
  const builder = new BatchBuilder(SCHEMA);
  for (let row = 0; row < 1000; row++) builder.addRow(['0123456789', Buffer.alloc(10)]);
  const batch = builder.finish();
  expect(roundTrip(batch).size).toBe(22_000);
  expect(roundTrip(batch.slice(900, 910)).size).toBe(220);
});

test.each([
  ['a cell past the text', 1, '0403'],
  ['a code without an end', 1, '0380'],
  ['billions of rows', 2 ** 31, '0303'],
  ['a row too few', 1, '03030303'],
])('a frame with %s is refused', (_, rowCount, hex) => {
  const bytes = Buffer.from(hex, 'hex');
  expect(() =>
    new BatchCodec().decode({ schema: SCHEMA, textBytes: 0 }, rowCount, bytes.length, (into) =>
      bytes.copy(into),
    ),
  ).toThrow('does not hold the rows');
});
