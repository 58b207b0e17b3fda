import { expect, test } from 'vitest';
import { noteOf, numberedRows, sample } from '../support/format-samples.js';
import { describeSamples, readSample, replaced, SEQUENCE_KINDS } from './helpers.js';

const KEY_VALUE = { sequenceRecord: 'keyValue' };
const HIVE = { fieldDelimiter: '\u0001', nullFormat: '\\N' };

describeSamples('a SequenceFile', () => {
  test.each(SEQUENCE_KINDS)('of the kind %s gives its keys and values', async (kind) => {
    const { rows, schemas } = await readSample(`small-${kind}.seq`, KEY_VALUE, { chunkSize: 7 });
    expect(schemas).toEqual([
      [
        { name: 'key', type: 'long', bits: 64 },
        { name: 'value', type: 'string' },
      ],
    ]);
    expect(rows).toEqual(numberedRows(30).map(([id, note]) => [id, `${id},${note}`]));
  });

  test.each(SEQUENCE_KINDS.filter((kind) => kind !== 'RECORD-BZip2'))(
    'of the kind %s gives the fields of many records',
    async (kind) => {
      const { rows, lines } = await readSample(`large-${kind}.seq`);
      const count = kind.startsWith('RECORD') ? 12_000 : 40_000;
      expect(rows.join('\n')).toBe(numberedRows(count).join('\n'));
      expect(lines.at(-1)).toBe(count);
    },
  );

  test.each(['NONE-Default', 'RECORD-Snappy', 'BLOCK-Snappy'])(
    'of the kind %s has values of any length',
    async (kind) => {
      const { rows } = await readSample(`lengths-${kind}.seq`, KEY_VALUE);
      expect(rows.map(([key, value]) => [key, value === 'y'.repeat(key)])).toEqual(
        ['0', '127', '128', '300', '70000', '3000000'].map((key) => [key, true]),
      );
    },
  );

  test.each(SEQUENCE_KINDS)('of the kind %s may have keys and values of no bytes', async (kind) => {
    expect((await readSample(`null-${kind}.seq`, KEY_VALUE)).rows).toEqual(Array(3).fill([null, null]));
  });

  const twice = (texts) => texts.split(' ').map((text) => [text, text]);
  test.each([
    [
      'longs',
      twice(
        '-9223372036854775808 -9007199254740993 -4294967296 -113 -112 -1 0 127 128 2147483648 9223372036854775807',
      ),
    ],
    ['ints', twice('-2147483648 -1 2147483647')],
    [
      'narrow',
      [
        ['-128', '-32768'],
        ['127', '255'],
      ],
    ],
    [
      'floats',
      [
        ['0.1', '-0'],
        ['NaN', '1.7976931348623157e+308'],
      ],
    ],
    [
      'bytes',
      [
        ['true', Buffer.of(0, 255, 10)],
        ['false', Buffer.of()],
      ],
    ],
  ])('has exact %s', async (name, rows) => {
    expect((await readSample(`${name}.seq`, KEY_VALUE)).rows).toEqual(rows);
  });

  test('with keys of an unknown class gives only its values', async () => {
    await expect(readSample('other-keys.seq', KEY_VALUE)).rejects.toThrow(
      'other-keys.seq cannot be read as a SequenceFile: its keys are of the class "org.apache.hadoop.io.MapWritable"',
    );
    expect((await readSample('other-keys.seq', { ...KEY_VALUE, column: ['value'] })).rows).toEqual([['a']]);
    expect((await readSample('other-keys.seq')).rows).toEqual([['a']]);
  });

  test('with an unknown codec or version is refused', async () => {
    const name = 'small-BLOCK-Gzip.seq';
    const changed = (from, to) => readSample(name, {}, { content: replaced(sample(name), from, to) });
    await expect(changed('GzipCodec', 'LzopCodec')).rejects.toThrow(/LzopCodec". Have it written with/);
    await expect(changed('SEQ\x06', 'SEQ\x05')).rejects.toThrow('it states version 5');
  });
});

describeSamples('the fields of a SequenceFile', () => {
  test('keep empty fields, quotes, line breaks and padding', async () => {
    expect((await readSample('hive.seq', HIVE)).rows).toEqual([
      ['1', 'a', '', null],
      ['2', '"b', 'c\n', ' d '],
      ['', '', '', ''],
    ]);
  });

  test('take the types, constants and facts of "column"', async () => {
    const column = [{ index: 1 }, { index: 0, type: 'long' }, { value: 'x' }, { meta: 'line' }];
    const { rows, schemas } = await readSample('small-BLOCK-Snappy.seq', { column });
    expect(rows[29]).toEqual([noteOf(29), '29', 'x', '30']);
    expect(schemas[0].map(({ type }) => type)).toEqual(['string', 'long', 'string', 'long']);
  });

  test('may be in a BytesWritable, but not in a number', async () => {
    expect((await readSample('flume.seq')).rows).toEqual([['1', 'é']]);
    await expect(readSample('longs.seq')).rejects.toThrow('Set "sequenceRecord": "keyValue"');
  });

  test('make a row dirty if they are too few or too many', async () => {
    const all = await readSample('ragged.seq', { fieldDelimiter: '::' });
    expect(all.rows).toEqual([
      ['1', 'a'],
      ['4', ':d'],
    ]);
    expect(all.dirty).toMatchObject([
      { line: 1, raw: '' },
      { line: 3, raw: '2', reason: expect.stringContaining('the row has 1 field(s), but 2 are needed') },
      {
        line: 4,
        raw: '3::c::more',
        reason: expect.stringContaining('the row has 3 field(s), but 2 are needed'),
      },
    ]);
    const listed = await readSample('ragged.seq', { fieldDelimiter: '::', column: [{ index: 1 }] });
    expect(listed.rows).toEqual([['a'], [':d']]);
    expect(listed.dirty.map(({ line }) => line)).toEqual([1, 3, 4]);
    const ragged = { fieldDelimiter: '::', column: [{ index: 1 }], allowRaggedRows: true };
    expect((await readSample('ragged.seq', ragged)).rows).toEqual([[null], ['a'], [null], ['c'], [':d']]);
  });

  test('make a row dirty if one that is read is not UTF-8', async () => {
    const { rows, dirty } = await readSample('bad-text.seq');
    expect(rows).toEqual([['a', 'b']]);
    expect(dirty).toMatchObject([{ line: 2, column: 'column1', raw: 'd6d0' }]);
    expect((await readSample('bad-text.seq', { column: [{ index: 0 }] })).rows).toEqual([['a'], ['c']]);
  });

  test('show their delimiter, if the job sets none', async () => {
    const { rows } = await readSample('hive.seq', HIVE);
    expect(await readSample('hive.seq', { nullFormat: HIVE.nullFormat })).toMatchObject({ rows, dirty: [] });
    expect(rows[0]).toHaveLength(4);
  });

  test('are refused under the wrong delimiter, or too high an index', async () => {
    const commas = { fieldDelimiter: ',' };
    await expect(readSample('hive.seq', commas)).rejects.toThrow('Set "fieldDelimiter": "\\u0001"');
    await expect(readSample('hive.seq', { ...HIVE, column: [{ index: 4 }] })).rejects.toThrow(
      'hive.seq, record 1: the row has 4 field(s), but 5 are needed',
    );
  });

  test('are those of "column", or unknown, in a file without records', async () => {
    const name = 'empty-BLOCK-Snappy.seq';
    expect((await readSample(name)).schemas).toEqual([]);
    expect((await readSample(name, { column: [{ index: 2 }] })).names).toEqual(['column2']);
  });
});
