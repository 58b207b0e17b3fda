import { describe, expect, test } from 'vitest';
import { rowsOf, write } from './helpers.js';

const csv = { fileFormat: 'csv' };
const temporal = (kind) => ({ type: 'date', temporal: kind });
const textOf = async (...args) => (await write(...args)).text;

describe('csv', () => {
  test('quotes what needs it, and reads back unchanged', async () => {
    const rows = [['a,b'], ['say "hi"'], ['up\ndown']];
    const text = await textOf(rows, csv);
    expect(text).toBe('"a,b"\n"say ""hi"""\n"up\ndown"\n');
    expect(await rowsOf(text)).toEqual(rows);
  });

  test.each(['csv', 'text'])(
    'NULL, the empty string and the word null stay distinct in %s',
    async (fileFormat) => {
      const rows = [
        ['1', null],
        ['2', ''],
        ['3', 'null'],
      ];
      const text = await textOf(rows, { fileFormat, nullFormat: '\\N' });
      expect(text).toBe('1,\\N\n2,\n3,null\n');
      expect(await rowsOf(text, { nullFormat: '\\N' })).toEqual(rows);
    },
  );

  test.each([
    [{}, ['', '', ' a', 'b\r', 'null', null, '#'], '"",," a","b\r","null",null,#\n'],
    [{ nullFormat: '' }, ['#', '', null], '"#","",\n'],
    [{ fieldDelimiter: '||', lineDelimiter: '\r\n' }, ['a|', 'b|c', 'd|'], '"a|"||b|c||d|\r\n'],
    [{ header: ['a,b', 'c'] }, ['1', '2'], '"a,b",c\n1,2\n'],
    [{ csvWriterConfig: { forceQualifier: true, textQualifier: "'" } }, ["a'", null], "'a''',null\n"],
    [{ csvWriterConfig: { escapeMode: 2 } }, ['a"', 'b\\'], '"a\\"","b\\\\"\n'],
    [
      { csvWriterConfig: { delimiter: ':', recordDelimiter: ';', comment: '%' } },
      ['%', 'a;', 'b,'],
      '"%":"a;":b,;',
    ],
  ])('%j', async (options, row, text) => {
    expect(await textOf([row], { ...csv, ...options })).toBe(text);
  });

  test('escapeFormulas leaves numbers alone, and is off unless set', async () => {
    const args = [
      [['=1+1', '@a', '-b', '-5', '-1e-7']],
      { ...csv, header: ['+h', ...'bcde'] },
      ['string', 'string', 'string', 'string', 'double'],
    ];
    expect(await textOf(...args)).toBe('+h,b,c,d,e\n=1+1,@a,-b,-5,-1e-7\n');
    args[1].escapeFormulas = true;
    expect(await textOf(...args)).toBe("'+h,b,c,d,e\n'=1+1,'@a,'-b,-5,-1e-7\n");
  });
});

describe('text and line', () => {
  test('a value that would be misread makes its row dirty, and points to csv', async () => {
    const { text, dirty } = await write([
      ['1', 'a,b'],
      ['2', 'a "b"'],
      ['3', 'a\nb'],
      ['4', 'null'],
    ]);
    expect(text).toBe('2,a "b"\n');
    const refusal = {
      column: 'c1',
      reason: expect.stringContaining('"fileFormat": "csv"'),
    };
    expect(dirty).toEqual([0, 2, 3].map((row) => ({ row, ...refusal })));
  });

  test.each([
    [['a', ''], { nullFormat: '' }, 'emptyAsNull', { emptyAsNull: true }],
    [['a', ''], { nullFormat: '', fileFormat: 'text' }, 'emptyAsNull', { emptyAsNull: true }],
    [[' "a"'], {}, 'drop the quote', { fileFormat: 'text' }],
    [[''], {}, 'blank line', { fileFormat: 'text' }],
  ])(
    '%j would not read back under %j, so it is dirty until the job says more',
    async (row, options, reason, remedy) => {
      expect(await write([row], options)).toMatchObject({
        text: '',
        dirty: [{ reason: expect.stringContaining(reason) }],
      });
      expect(await write([row], { ...options, ...remedy })).toMatchObject({
        text: `${row.join()}\n`,
        dirty: [],
      });
    },
  );

  test('a byte-order mark cannot start a line', async () => {
    const result = await write(
      [
        ['\uFEFFa', 'b'],
        ['a', '\uFEFFb'],
      ],
      { fileFormat: 'text' },
    );
    expect(result).toMatchObject({ text: 'a,\uFEFFb\n', dirty: [{ row: 0 }] });
  });

  test('line takes one column, with commas and empty lines but no NULL', async () => {
    const result = await write([['a,"b"'], [''], [null], ['null'], ['c\nd']], { fileFormat: 'line' });
    expect(result).toMatchObject({ text: 'a,"b"\n\nnull\n', dirty: [{ row: 2 }, { row: 4 }], warnings: [] });
    await expect(write([['a', 'b']], { fileFormat: 'line' })).rejects.toThrow('one column');
  });
});

describe('values', () => {
  const dates = [['2024-02-29', '2023-12-31 23:59:59.999999', '2024-11-03 08:30:00']];
  const kinds = ['date', 'datetime', 'instant'].map(temporal);

  test('dates keep their fractions, and an instant in a repeated hour its offset', async () => {
    expect(await textOf(dates, {}, kinds)).toBe(
      '2024-02-29,2023-12-31 23:59:59.999999,2024-11-03 01:30:00-07:00\n',
    );
  });

  test.each(['dateFormat', 'format'])('%s applies to every kind of date', async (key) => {
    expect(await textOf(dates, { [key]: 'dd.MM.yyyy HH', round: true }, kinds)).toBe(
      '29.02.2024 00,31.12.2023 23,03.11.2024 01\n',
    );
  });

  test('a pattern may leave out the end of a value', async () => {
    const written = await write([['2024-02-29 13:00:00.5']], { dateFormat: 'yyyy-MM-dd' }, [
      temporal('datetime'),
    ]);
    expect([written.text, written.dirty]).toEqual(['2024-02-29\n', []]);
  });

  test.each([
    ['yyyy-MM-dd hh:mm:ss', 'Use HH'],
    ['yyyy-mm-dd', 'has no month'],
    ['yyyy-MM-dd HH:MM:ss', 'has no minutes'],
  ])('the pattern %s, which would write another date, is refused', (dateFormat, advice) =>
    expect(write([['2024-02-29 13:00:00']], { dateFormat }, [temporal('datetime')])).rejects.toThrow(advice),
  );

  test.each([{ dateFormat: 'dd.MM.yyyy' }, { column: [{ name: 'a', type: 'date' }] }])(
    'under %j, 0000-00-00 is dirty unless the source lets it be NULL',
    async (options) => {
      const zero = (zeroDateIsNull) =>
        write([['0000-00-00']], options, [{ ...temporal('date'), zeroDateIsNull }]);
      expect(await zero(false)).toMatchObject({ text: '', dirty: [{ row: 0 }] });
      expect(await zero(true)).toMatchObject({ text: 'null\n', dirty: [] });
    },
  );

  test('bytes are text or base64, never replaced', async () => {
    const rows = [[Buffer.from('界')], [Buffer.of(0, 255)]];
    expect(await write(rows, {}, ['bytes'])).toMatchObject({
      text: '界\n',
      dirty: [{ row: 1, reason: expect.stringContaining('base64') }],
    });
    expect(await textOf(rows, { byteEncoding: 'base64' }, ['bytes'])).toBe('55WM\nAP8=\n');
  });

  test.each([
    ['GBK', '上?', '🚚', 'c9cf3f0a'],
    ['ISO-8859-1', 'é\x80', '€', 'e9800a'],
    ['windows-1252', '€', '\uFFFD', '800a'],
  ])('a character that %s lacks makes its row dirty', async (encoding, held, lacking, digits) => {
    const { bytes, dirty } = await write([[`a${lacking}`], [held]], { encoding });
    expect(bytes.toString('hex')).toBe(digits);
    expect(dirty).toMatchObject([{ row: 0, reason: expect.stringContaining(lacking) }]);
  });

  test('UTF-16 has one byte-order mark, and UTF-16LE none', async () => {
    const hexIn = async (encoding) =>
      (await write([['a']], { encoding, header: ['h'] })).bytes.toString('hex');
    expect([await hexIn('UTF-16'), await hexIn('UTF-16LE')]).toEqual([
      'feff0068000a0061000a',
      '68000a0061000a00',
    ]);
  });

  test('jsonl', async () => {
    const row = [
      '18446744073709551615',
      '0.10',
      '1e-7',
      '.5',
      'NaN',
      'true',
      Buffer.of(0, 255),
      '2024-02-29 23:30:00.5',
      '2024-02-29',
      '\0"',
      null,
    ];
    const types = [
      'long',
      'double',
      'double',
      'double',
      'double',
      'bool',
      'bytes',
      temporal('instant'),
      temporal('date'),
      'string',
      'long',
    ];
    expect(await textOf([row], { fileFormat: 'jsonl', header: [...'abcdefghij"'] }, types)).toBe(
      '{"a":18446744073709551615,"b":0.10,"c":1e-7,"d":0.5,"e":"NaN","f":true,"g":"AP8=","h":"2024-02-29T23:30:00.5Z","i":"2024-02-29","j":"\\u0000\\"","\\"":null}\n',
    );
  });
});

describe('sql', () => {
  const sql = { fileFormat: 'sql', table: 'db.t', header: ['v'] };

  test('a commit follows every commitSize rows and the last, and NULL is NULL', async () => {
    const insert = (value) => `INSERT INTO db.t (v) VALUES(${value});\n`;
    expect(await textOf([["o'x"], [null], ['null']], { ...sql, commitSize: 2 })).toBe(
      `${insert("'o''x'")}${insert('NULL')}commit;\n${insert("'null'")}commit;\n`,
    );
  });

  test.each([1, 7, 2000])(
    'commits keep their places among odd values, with commitSize %i',
    async (commitSize) => {
      const values = ['', ');\r\n', "'", '\0;', 'NULL', 'é\x1a', null];
      const literals = ["''", "');\\r\n'", "''''", "'\\0;'", "'NULL'", "'é\\Z'", 'NULL'];
      const rows = Array.from({ length: 30 }, (_, index) => [values[index % 7]]);
      const options = { ...sql, commitSize, sqlDialect: 'mysql', lineDelimiter: '\r\n' };
      const expected = rows.map((_, index) => {
        const isLast = (index + 1) % commitSize === 0 || index === 29;
        return `INSERT INTO db.t (v) VALUES(${literals[index % 7]});\r\n${isLast ? 'commit;\r\n' : ''}`;
      });
      expect(await textOf(rows, options)).toBe(expected.join(''));
    },
  );

  test('a backslash is written only for a known dialect', async () => {
    const rows = [["\\'"]];
    expect((await write(rows, sql)).dirty[0].reason).toContain('sqlDialect');
    expect(await textOf(rows, { ...sql, quoteChar: '`', header: ['a`b'] })).toContain(
      "`db`.`t` (`a``b`) VALUES('\\\\''')",
    );
    expect(await textOf(rows, { ...sql, quoteChar: '"' })).toContain(`"db"."t" ("v") VALUES('\\''')`);
    expect(await textOf(rows, { ...sql, sqlDialect: 'standard' })).toContain(`(v) VALUES('\\''')`);
  });
});

test.each([
  [{ fileFormat: 'sql', header: ['v'] }, 'needs "table"'],
  [{ fileFormat: 'sql', table: 't; drop table t', header: ['v'] }, 'Set "quoteChar"'],
  [{ fileFormat: 'jsonl', header: ['a', 'b'] }, 'header has 2 name(s)'],
  [{ fileFormat: 'csv', header: ['a', 'b'] }, 'header has 2 name(s)'],
  [{ header: ['a,b'] }, 'header has 2 name(s)'],
  [{ header: ['a\nb'] }, 'header must be one line'],
  [{ nullFormat: 'a,b' }, 'nullFormat must not hold a delimiter'],
  [{ lineDelimiter: '' }, 'lineDelimiter is empty'],
  [{ lineDelimiter: ',' }, 'the end of a line'],
  [{ encoding: 'ISO-8859-1', header: ['界'] }, 'header has a character that ISO-8859-1 lacks'],
])('%j is refused', async (options, message) => {
  await expect(write([['a']], options)).rejects.toThrow(message);
});
