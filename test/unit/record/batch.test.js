import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BatchBuilder } from '../../../src/record/batch-builder.js';
import { BadValue, convertBatch, textRule } from '../../../src/record/convert.js';
import { BatchMemory } from '../../../src/record/batch-memory.js';
import { batchOf } from '../../fixtures/batches.js';

const rowsOf = (batch) => [...batch.rows()];
const newBuilder = () => new BatchBuilder([{ name: 'a', type: 'string' }]);

describe('Batch', () => {
  test('gives back the rows it was built from', () => {
    const bytes = fc.uint8Array({ maxLength: 100, size: 'max' }).map((array) => Buffer.from(array));
    const row = fc.tuple(
      fc.option(fc.string({ unit: 'binary', maxLength: 100, size: 'max' })),
      fc.option(bytes),
    );
    fc.assert(
      fc.property(fc.array(row), (rows) => {
        const batch = batchOf(rows, { types: ['string', 'bytes'] });
        expect(rowsOf(batch)).toEqual(rows);
        expect(batch.byteSize()).toBe(
          rows.flat().reduce((sum, cell) => sum + Buffer.byteLength(cell ?? ''), 0),
        );
        batch.memory.release();
      }),
      { seed: 1 },
    );
  });

  test('only a slice that reaches the end has the position', () => {
    const batch = batchOf([['a'], ['b'], ['c']], { position: 3 });
    expect([rowsOf(batch.slice(1, 2)), batch.slice(1, 2).position]).toEqual([[['b']], undefined]);
    expect([rowsOf(batch.slice(2, 3)), batch.slice(2, 3).position]).toEqual([[['c']], 3]);
  });

  test.each([
    [0, Infinity, Infinity, 4],
    [1, 2, Infinity, 3],
    [0, Infinity, 4, 2],
    [2, Infinity, 1, 3],
  ])('a run from %d of at most %d rows and %d bytes ends at %d', (from, maxRows, maxBytes, end) => {
    expect(batchOf([['aa'], ['bb'], ['cccc'], ['d']]).runEnd(from, maxRows, maxBytes)).toBe(end);
  });

  test('once recycled it throws, as do its views, but copied rows stay valid', () => {
    const types = ['string', 'bytes'];
    const batch = batchOf(
      [
        ['a', Buffer.of(1)],
        ['b', null],
      ],
      { types },
    );
    const views = [batch, batch.slice(0, 1), convertBatch(batch, batch.schema, []).batch];
    const { buffer } = batch.bytes;
    batch.memory.retain();
    batch.memory.release();
    const kept = batch.row(0);
    batch.memory.release();

    expect(batchOf([['z', Buffer.of(9)]], { types }).bytes.buffer === buffer).toBe(true);
    expect(kept).toEqual(['a', Buffer.of(1)]);
    for (const view of views)
      for (const use of [() => view.bytes, () => view.offsets, () => view.row(0)])
        expect(use).toThrow('used after it had been written');
  });
});

describe('BatchBuilder', () => {
  test.each([['x'.repeat(1024)], [null]])('fills up, and takes rows past that (%#)', (cell) => {
    const builder = newBuilder();
    while (!builder.full) builder.addRow([cell]);
    const count = builder.rowCount * 3;
    while (builder.rowCount < count) builder.addRow([cell]);
    builder.addRow(['last']);
    const batch = builder.finish();
    expect([0, count - 1, count].map((row) => batch.cell(row, 0))).toEqual([cell, cell, 'last']);
  });

  test('points cells into appended bytes', () => {
    const builder = newBuilder();
    builder.addBytes(Buffer.from('-ab-'), 1, 3);
    builder.endRow();
    builder.addSpan(builder.byteLength + 1, builder.byteLength + 2);
    builder.endRow();
    builder.append(Buffer.from('xyz'), 0, 3);
    expect(rowsOf(builder.finish())).toEqual([['ab'], ['y']]);
  });

  test('refuses a row of the wrong width', () => {
    expect(() => newBuilder().addRow(['a', 'b'])).toThrow('a row has 2 values, but its schema has 1 columns');
  });

  test('refuses rows after finish', () => {
    const builder = newBuilder();
    builder.finish();
    expect(() => builder.addRow(['a'])).toThrow('used after finish()');
  });

  test('refuses more bytes than an offset can address', () => {
    expect(() => new BatchMemory(1).appendBytes(Buffer.of(), 0, 2 ** 31)).toThrow('more than 2 GiB');
  });
});

describe('convertBatch', () => {
  const reject = (bad) =>
    textRule((text) => {
      if (text.includes(bad)) throw new BadValue(`has ${bad}`);
    });

  test('chains rules, skips NULL, drops trailing columns and leaves the source alone', () => {
    const rows = [
      ['a', 'x'],
      [null, 'y'],
      ['nil', 'z'],
    ];
    const source = batchOf(rows, { position: 7 });
    const rules = [textRule((text) => (text === 'nil' ? null : `${text}1`)), textRule((text) => `${text}2`)];
    const { batch } = convertBatch(source, source.schema.slice(0, 1), [{ rules }]);
    expect([rowsOf(batch), batch.position, rowsOf(source)]).toEqual([[['a12'], [null], [null]], 7, rows]);
  });

  test('leaves out rejected rows, and maps the rest to their source', () => {
    const source = batchOf([['skip'], ['!'], ['a'], [null], ['b']]).slice(1, 5);
    const columns = [{ rules: [reject('!')], onNull: new BadValue('is NULL') }];
    const { batch, sourceRow, rejected } = convertBatch(source, source.schema, columns);
    expect([rowsOf(batch), [0, 1].map(sourceRow)]).toEqual([
      [['a'], ['b']],
      [1, 3],
    ]);
    expect([...rejected]).toEqual([
      [0, { column: 'c0', reason: 'has !' }],
      [2, { column: 'c0', reason: 'is NULL' }],
    ]);
  });

  test('a bug in a rule is not a dirty row', () => {
    const source = batchOf([['a']]);
    expect(() => convertBatch(source, source.schema, [{ rules: [() => null.x] }])).toThrow(TypeError);
  });

  test('converting row by row does not take a block of memory for each', () => {
    const source = batchOf([['a'], ['b']]);
    const { batch } = convertBatch(source.slice(0, 1), source.schema, [{ rules: [reject('!')] }]);
    expect(batch.offsets.buffer.byteLength).toBeLessThan(1024);
  });
});
