import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test, vi } from 'vitest';
import { Workspace } from '../../../src/kernel/workspace.js';
import { survey } from '../../../src/sdk/files/read/survey.js';
import { JsonObjectScanner } from '../../../src/sdk/files/text/json-object.js';
import { memoryFiles, read, rowsOf, SEED, typed } from './helpers.js';

vi.setConfig({ testTimeout: 60_000 });

const hex = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex');
const BY_NAME = {
  column: [{ name: 'id', type: 'long' }, { name: 'fruit' }, { name: 'day', type: 'dateOnly' }],
};
const CLEAN = 'id,fruit,day\n7,pear,2024-01-05\n8,"fig\ntree",2024-02-29\n';
const ROWS = [
  ['7', 'pear', '2024-01-05'],
  ['8', 'fig\ntree', '2024-02-29'],
];

function isJson(text) {
  try {
    return JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

describe('files as people save them', () => {
  test.each([
    ['a byte-order mark', `\uFEFF${CLEAN}`],
    ['CRLF', CLEAN.replace(/(?<!fig)\n/g, '\r\n')],
    ['CR', CLEAN.replace(/(?<!fig)\n/g, '\r')],
    ['no last newline', CLEAN.trimEnd()],
    ['blank rows', `\n,,\n${CLEAN.replace('\n8', '\n\n \t\n,,\n8')}\n\n`],
    ['header names in another case, and padded', CLEAN.replace('id,fruit,day', ' ID ,"Fruit",Day ')],
    [
      'other year-first dates',
      CLEAN.replace('2024-01-05', '2024/1/5').replace('2024-02-29', '2024-02-29T00:00:00'),
    ],
    ['padded numbers and dates', CLEAN.replace('7,', ' 7 ,').replace(',2024-01', ',\t2024-01')],
    ['spaces around quotes', CLEAN.replace('"fig\ntree"', '  "fig\ntree" ')],
    ['a delimiter at the end of each row', CLEAN.replace(/(?<=\d)\n/g, ',\n')],
    ["Excel's line that states the delimiter", `\uFEFFsep=,\r\n${CLEAN}`],
    ['a delimiter at the end of the header', CLEAN.replace('day', 'day,')],
    ['columns in another order', 'day,x,id,fruit\n2024-01-05,,7,pear\n2024-02-29,,8,"fig\ntree"'],
  ])('%s', async (_, content) => {
    expect(await read(content, BY_NAME)).toMatchObject({ rows: ROWS, dirty: [], warnings: [] });
  });

  test('a byte-order mark before a number', async () => {
    expect(await read('\uFEFF7,pear\n', typed('long', 'string'))).toMatchObject({
      rows: [['7', 'pear']],
      dirty: [],
    });
  });

  test('skipLines passes titles, even with an odd quote, and lines still count from the top', async () => {
    expect(await read(`"Fruit report\n\n${CLEAN}`, { ...BY_NAME, skipLines: 2 })).toMatchObject({
      rows: ROWS,
      lines: [4, 5],
    });
  });

  test('delimiters alone are a row, with a warning, where they could be one', async () => {
    const { rows, warnings } = await read('1,a\n,\n', { ...typed('long', 'string'), nullFormat: '' });
    expect(rows).toEqual([
      ['1', 'a'],
      [null, null],
    ]);
    expect(warnings).toEqual([expect.stringContaining('line 2 has only delimiters')]);
  });
});

describe('a wrongly declared file fails, with its line and the setting to change', () => {
  const semicolons = 'id;fruit\n7;pear\n8;fig\n';
  const commas = (options) => ({ ...options, fieldDelimiter: ',' });
  const dayFirst = '1,01/02/2024\n2,25/02/2024\n';
  test.each([
    ['semicolons, by index', semicolons, commas(typed('long', 'string')), /line 1: .*"fieldDelimiter": ";"/],
    ['semicolons, by name', semicolons, commas(BY_NAME), /line 1: .*"fieldDelimiter": ";"/],
    ['semicolons, all columns', semicolons, commas(), /line 1: .*"fieldDelimiter": ";"/],
    ['quoted semicolons', '"a";"b"\n"c";"d"\n', commas(), /line 1: .*"fieldDelimiter": ";"/],
    ['tabs', '7\tpear\n', commas(typed('long', 'string')), /line 1: .*"fieldDelimiter": "\\t"/],
    ['an unusual delimiter', '7^pear\n', typed('long', 'string'), /line 1: .*1 field.*fieldDelimiter/],
    [
      'day and month',
      dayFirst,
      typed('long', { type: 'date', format: 'MM/dd/yyyy' }),
      /line 2: .*"format": "dd\/MM\/yyyy"/,
    ],
    [
      'dates in no declared order',
      `${dayFirst}3,01/03/2024`,
      typed('long', 'date'),
      /line 1: .*day or the month.*"format"/,
    ],
    [
      'a wrong type, below a header',
      `n,d\n${'1,x\n'.repeat(3)}`,
      typed('long', 'bool'),
      /line 2: .*check "column"/,
    ],
    ['a wrong type', 'a\nb\nc\n', typed('long'), /line 1: .*not a number.*check "column"/],
    [
      'GBK as UTF-8',
      hex('30 7C 61 0A 31 7C 81 7C C9 CF 0A'),
      { fieldDelimiter: '|' },
      /line 2: .*not valid UTF-8.*"encoding"/,
    ],
    ['a UTF-8 mark under GBK', '\uFEFF1,成都市\n', { encoding: 'GBK' }, /line 1: .*"encoding": "UTF-8"/],
    ['UTF-16 as UTF-8', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le'), {}, /line 1: .*"encoding": "UTF-16LE"/],
    ['UTF-16 without its mark', Buffer.from(CLEAN, 'utf16le'), {}, /line 1: .*"encoding": "UTF-16LE"/],
    ['UTF-8 as UTF-16', CLEAN, { encoding: 'UTF-16' }, /line 1: .*byte-order mark.*"encoding"/],
    ['an unclosed quote', '1,a\n2,"b\n3,c\n', {}, /line 2: .*never closed.*useTextQualifier/],
    [
      'a quote that a later row closes',
      '1,a\n2,"b\n3,c\n4,"d"\n',
      {},
      /line 2: .*on line 4.*useTextQualifier/,
    ],
    ['a row above the header', `6,kiwi,\n${CLEAN}`, BY_NAME, /line 1: .*no "id".*skipLines/],
    [
      'a title above words alone',
      'Report\nname,city\nAnn,Oslo\n',
      { skipHeader: true },
      /line 1: .*skipLines/,
    ],
    [
      'a padded title above words alone',
      'Stock,\nsku,bin\nx,y\n',
      { skipHeader: true },
      /line 1: .*skipLines/,
    ],
    [
      'two padded titles',
      'Stock,,\nMay,,\nsku,2023,2024\nx,1,2\n',
      { skipHeader: true },
      /line 1: .*skipLines/,
    ],
    ['a title of two cells', 'Stock,May,\nsku,qty,bin\n1,2,3\n', { skipHeader: true }, /line 1: .*skipLines/],
    [
      'a title of two cells above a header, by index',
      'Stock,May,\nsku,qty,bin\n1,2,3\n',
      { ...typed('string', 'string'), skipHeader: true },
      /line 1: .*skipLines/,
    ],
    [
      'a delimiter in a value of every row',
      'id,name\n1,Smith, John\n',
      { ...typed('long', 'string'), skipHeader: true },
      /line 1: .*names 2 field.*rows have 3/,
    ],
    ['another stated delimiter', 'sep=;\na\n', commas(), /line 1: .*"fieldDelimiter": ";"/],
    ['another line delimiter', CLEAN, { lineDelimiter: '~~' }, /line 1: .*no "~~".*lineDelimiter/],
    ['quoted fields as text', '"1","a"\n"2","b"\n', { fileFormat: 'text' }, /line 1: .*as csv/],
    ['a name that is there twice', 'a,A ,b\n', { column: ['A'] }, /line 1: .*twice.*"index"/],
    ['a JSON list of numbers', '[\n1\n]', { fileFormat: 'jsonl' }, /line 1: .*"fileFormat"/],
    [
      'jsonl with none of the keys',
      '{"a":1}',
      { fileFormat: 'jsonl', column: ['b'] },
      /line 1: .*\["a"\].*the key "b".*"column".*"optional": true/,
    ],
    ['a long record', `a\n${'b'.repeat(11)}\n`, { maxRecordBytes: 10 }, /line 2: .*maxRecordBytes/],
    ['too many fields', ','.repeat(100_000), {}, /line 1: .*100000 fields/],
  ])('%s', async (_, content, options, message) => {
    await expect(read(content, options)).rejects.toThrow(new RegExp(`^in.csv, ${message.source}`));
  });

  test('an open quote is given up at the size limit, not at the end of the file', async () => {
    const reading = read(`1,"a\n${'2,b\n'.repeat(1e6)}`, { maxRecordBytes: 100_000 });
    await expect(reading).rejects.toThrow(/line 1: .*maxRecordBytes \(100000\). Is a quote left open/);
  });

  test('files with the same header names in another order need columns by name', async () => {
    const contents = { 'a.csv': 'x,y\n1,2\n', 'b.csv': 'Y,X\n2,1\n' };
    const check = async (options) => {
      const { texts, files, context } = await memoryFiles(contents, options);
      return (await survey(texts, files, context)).schemas;
    };
    await expect(check({ skipHeader: true })).rejects.toThrow(/b.csv has "Y" in another place than a.csv/);
    expect(await check({ column: ['x', 'y'] })).toHaveLength(1);
  });
});

describe('dirty rows', () => {
  test('name their line and their reason', async () => {
    const content = 'id,v\n1,"a\nb"\nx,c\n2\n3,d,e\n4,"f"g\n1.5,h\n,i\n5,j\n';
    const { rows, dirty } = await read(content, { ...typed('long', 'string'), skipHeader: true });
    expect(rows).toEqual([
      ['1', 'a\nb'],
      [null, 'i'],
      ['5', 'j'],
    ]);
    expect(dirty.map(({ line, reason, row }) => [line, reason, row])).toEqual([
      [4, 'not a number', ['x', 'c']],
      [5, expect.stringContaining('has 1 field(s), but 2 are needed'), ['2', null]],
      [6, expect.stringContaining('has 3 field(s)'), ['3', 'd']],
      [7, expect.stringContaining('follows a closing quote'), ['4', '"f"g']],
      [8, expect.stringContaining('fraction'), ['1.5', 'h']],
    ]);
  });

  test('a header that is not skipped points to skipHeader', async () => {
    expect((await read('id\n1\n', typed('long'))).dirty[0].reason).toContain('"skipHeader": true');
  });

  const SOUND = '1,Ann,Oslo\n3,Bob,Bern\n';
  describe.each([
    ['listed columns', '', typed('long', 'string')],
    ['a header', 'id,name,city\n', { column: ['id', 'name'] }],
    ['all columns', '', {}],
  ])('with %s', (_, header, options) => {
    test.each(['2,Smith, John,Rome', '2,Smith, John,', '2,Rome'])(
      '%s is dirty wherever it stands',
      async (row) => {
        for (const content of [`${row}\n${SOUND}`, `${SOUND.repeat(50)}${row}\n${SOUND}`]) {
          const { rows, dirty } = await read(header + content, options);
          expect(new Set(rows.map(([id]) => id))).toEqual(new Set(['1', '3']));
          expect(dirty).toMatchObject([{ raw: row, reason: expect.stringContaining('allowRaggedRows') }]);
        }
      },
    );
  });

  test('fields past the listed columns are ignored if all rows have them, or with allowRaggedRows', async () => {
    expect(await rowsOf('1,a\n2,b\n', typed('long'))).toEqual([['1'], ['2']]);
    expect(
      await rowsOf('1,a\n2,b,c\n\n3\n4,d\n', { ...typed('long', 'string'), allowRaggedRows: true }),
    ).toEqual([
      ['1', 'a'],
      ['2', 'b'],
      ['3', null],
      ['4', 'd'],
    ]);
  });

  test('keep only their bad cells as text, however many those are', async () => {
    const [width, bad] = [3000, Array(2999).fill('N/A')];
    const content = `${Array(width).fill(1)}\n${`+7,${bad}\n`.repeat(5)}`;
    const { dirty } = await read(content, typed(...Array(width).fill('long')));
    expect(dirty.map(({ column, row }) => [column, row])).toEqual(Array(5).fill(['column1', ['7', ...bad]]));
  });
});

describe('columns', () => {
  test('every type', async () => {
    const cases = [
      ['String', ' a ', ' a '],
      ['LONG', '+018446744073709551615', '18446744073709551615'],
      ['double', '12345678901234567890.123456789010', '12345678901234567890.123456789010'],
      ['double', '1e308', '1e308'],
      ['double', '-0', '-0'],
      ['boolean', 'TRUE', 'true'],
      ['bool', '0', 'false'],
      ['date', '2024-02-29', '2024-02-29 00:00:00'],
      [{ type: 'date', format: 'dd.MM.yyyy HH:mm' }, '05.01.2024 08:30', '2024-01-05 08:30:00'],
      ['datetime', '2023-12-31T23:59:59.999999', '2023-12-31 23:59:59.999999'],
      ['dateOnly', '20240229', '2024-02-29'],
      ['time', '-838:59:59.5', '-838:59:59.5'],
      ['instant', '2024-02-29T23:30:00+08:00', '2024-02-29 15:30:00'],
      ['instant', '2024-02-29 23:30:00', '2024-03-01 06:30:00'],
      ['bytes', '界', Buffer.from('界')],
    ];
    const content = cases.map(([, text]) => text).join();
    expect(await rowsOf(content, typed(...cases.map(([type]) => type)))).toEqual([
      cases.map(([, , value]) => value),
    ]);
  });

  test('an empty field is NULL unless it is text', async () => {
    const options = typed('long', 'long', 'double', 'bool', 'date', 'time', 'instant', 'string', 'bytes');
    const row = ['1', ...Array(6).fill(null), '', hex('')];
    expect(await rowsOf(`1,,,,,,,,\n1${',""'.repeat(8)}\n1, ,\t, , , , ,,`, options)).toEqual([
      row,
      row,
      row,
    ]);
  });

  test('thousands are found by name, in any order and case', async () => {
    const names = Array.from({ length: 20_000 }, (_, index) => `c${index}`);
    const column = names.toReversed().map((name) => name.toUpperCase());
    expect(await rowsOf(`${names}\n${names}\n`, { column })).toEqual([names.toReversed()]);
  });

  test('base64 is strict', async () => {
    const { rows, dirty } = await read('AP8=\nAP8\nA*P8\n', { ...typed('bytes'), byteEncoding: 'base64' });
    expect(rows).toEqual([[hex('00ff')], [hex('00ff')]]);
    expect(dirty).toMatchObject([{ line: 3, reason: 'not base64' }]);
  });

  test('constants, repeats and names', async () => {
    const column = [
      { index: '1' },
      { index: 1 },
      { value: 5, type: 'long', name: 'five' },
      { value: '\\N' },
      { index: 0, name: 'own' },
    ];
    const result = await read('a, b \n1,"x""y"\n', { column, skipHeader: true, nullFormat: '\\N' });
    expect(result).toMatchObject({
      rows: [['x"y', 'x"y', '5', null, '1']],
      names: ['b', 'b_2', 'five', 'column3', 'own'],
    });
  });

  test('a file without rows still gives the schema', async () => {
    expect(await read('a,b\n', { skipHeader: true })).toMatchObject({ rows: [], names: ['a', 'b'] });
    expect(await read('', BY_NAME)).toMatchObject({ rows: [], names: ['id', 'fruit', 'day'] });
    expect(await read('', {})).toMatchObject({ rows: [], schemas: [] });
  });

  test.each([
    [typed('int'), /column\[0\] has the type "int"/],
    [{ column: [{ index: 0, value: 'a' }] }, /both/],
    [{ column: [{ type: 'long' }] }, /needs an index, a name or a value/],
    [{ column: [{ index: -1 }] }, /counted 0, 1, 2/],
    [{ column: ['*', { index: 0 }] }, /stand alone/],
    [{ column: [{ value: 'x', type: 'long' }] }, /not of its type/],
    [typed({ type: 'long', format: '#,###' }), /column\[0\] has a format/],
    [
      typed({ tpye: 'long' }, { defaultValue: 0 }),
      /"tpye". Did you mean "type".*column\[1\].*"defaultValue"/,
    ],
    [{ fileFormat: 'jsonl', skipHeader: true }, /skipHeader does not apply.*skipLines/],
    [{ fileFormat: 'parquet', skipHeader: true, skipLines: 1 }, /skipHeader does not.*skipLines does not/],
    [{ fileFormat: 'blob', skipLines: 1 }, /skipLines does not apply/],
    [{ csvReaderConfig: { comment: '%' } }, /useComments/],
    [{ fieldDelimiter: '' }, /"fileFormat": "line"/],
    [{ fieldDelimiter: '\\t' }, /a backslash too many/],
    [{ fieldDelimiter: '"' }, /quote character/],
    [{ encoding: 'hex' }, /"hex" is not known/],
    [{ csvReaderConfig: { textQualifier: '<>' } }, /one ASCII character/],
    [{ fileFormat: 'dirty', ...typed('long') }, /Remove "column"/],
  ])('%j is refused', async (options, message) => {
    await expect(read('1\n', options)).rejects.toThrow(message);
  });
});

describe('dialects', () => {
  const config = (csvReaderConfig, more) => ({ csvReaderConfig, ...more });
  test.each([
    ['padding is kept', ' a\t,b \n', {}, [[' a\t', 'b ']]],
    [
      'trimWhitespace',
      ' a\t," b ", \\N\n',
      config({ trimWhitespace: true }, { nullFormat: '\\N' }),
      [['a', ' b ', null]],
    ],
    [
      'a quoted nullFormat is a string',
      '\\N,"\\N","\\N"',
      { ...typed('string', 'string', 'long'), nullFormat: '\\N' },
      [[null, '\\N', null]],
    ],
    ['textQualifier', `'a,''b',"c"\n`, config({ textQualifier: "'" }), [["a,'b", '"c"']]],
    ['useTextQualifier', '"a,b\n', config({ useTextQualifier: false }), [['"a', 'b']]],
    [
      'delimiter and recordDelimiter',
      'a:b\nc;d:e;',
      config({ delimiter: ':', recordDelimiter: ';' }),
      [
        ['a', 'b\nc'],
        ['d', 'e'],
      ],
    ],
    ['lineDelimiter', 'a\nb~~c~~d\r\n', { lineDelimiter: '~~' }, [['a\nb'], ['c'], ['d']]],
    ['LF alone as recordDelimiter', 'a\r\nb\r\n', config({ recordDelimiter: '\n' }), [['a\r'], ['b\r']]],
    ['a newline as lineDelimiter', 'a\r\nb\n', { lineDelimiter: '\n' }, [['a'], ['b']]],
    [
      'lineDelimiter in jsonl',
      '{"a":\n1}~~{"a":2}',
      { lineDelimiter: '~~', fileFormat: 'jsonl' },
      [['1'], ['2']],
    ],
    [
      'text has no quotes',
      '5,"Ace"\n6,"\n',
      { fileFormat: 'text' },
      [
        ['5', '"Ace"'],
        ['6', '"'],
      ],
    ],
    ['text with quotes', '"a,b"\n', config({ useTextQualifier: true }, { fileFormat: 'text' }), [['a,b']]],
    ['empty lines in text of one field', '\na\n\nb\n', { fileFormat: 'text' }, [[''], ['a'], [''], ['b']]],
    ['empty lines in text of two', '\na,b\n\n', { fileFormat: 'text' }, [['a', 'b']]],
    ['NULL as an empty line', 'a\n\n""\n', { nullFormat: '' }, [['a'], [null], ['']]],
    ['comments among lines', '#a\nb\n', config({ useComments: true }, { fileFormat: 'line' }), [['b']]],
    ['skipLines counts a stated delimiter', 'sep=,\na\n', { skipLines: 1 }, [['a']]],
    [
      'a title in place of a header',
      'Stock\n1,a\n',
      { ...typed('long', 'string'), skipHeader: true },
      [['1', 'a']],
    ],
    ['an unnamed first column', ',n\nx,y\n', { skipHeader: true }, [['x', 'y']]],
    ['two unnamed index columns', ',,n\nx,y,1\n', { skipHeader: true }, [['x', 'y', '1']]],
    ['an unnamed last column', 'a,b,\n1,2,3\n', { skipHeader: true }, [['1', '2', '3']]],
    ['comments are data unless asked for', '#a\nb\n', {}, [['#a'], ['b']]],
    ['useComments', '%"a\nb\n%c', config({ useComments: true, comment: '%' }), [['b']]],
    [
      'a header that starts like a comment',
      '#id\n1\n',
      config({ useComments: true }, { skipHeader: true }),
      [['1']],
    ],
    [
      'escapeMode',
      String.raw`"a\"\\\n\u754c\x41\101\uD83D\uDE9A",b\c`,
      config({ escapeMode: 2 }),
      [['a"\\\n界AA🚚', 'b\\c']],
    ],
    [
      'escapes without quotes',
      String.raw`a\,b,\N,\\N`,
      config({ escapeMode: 2, useTextQualifier: false }, { nullFormat: '\\N' }),
      [['a,b', null, '\\N']],
    ],
    ['skipEmptyRecords', 'a\n\nb\n', config({ skipEmptyRecords: false }), [['a'], [''], ['b']]],
    ['lines', 'a,"b\r\n\n c', { fileFormat: 'line' }, [['a,"b'], [''], [' c']]],
    [
      'a delimiter of several characters',
      'a|b|@|"c|@|"|@|\n',
      { fieldDelimiter: '|@|' },
      [['a|b', 'c|@|', '']],
    ],
  ])('%s', async (_, content, options, rows) => {
    expect(await read(content, options)).toMatchObject({ rows, dirty: [] });
  });

  test('padding in a string column brings a warning, until trimWhitespace is set', async () => {
    expect((await read('1, a\n')).warnings).toEqual([expect.stringContaining('trimWhitespace')]);
    expect((await read('1, a\n', config({ trimWhitespace: false }))).warnings).toEqual([]);
  });

  test('a record larger than a batch, and more cells than a batch holds', async () => {
    const long = 'x"\n'.repeat(7e5);
    const { rows, lines } = await read(`1,"${long.replaceAll('"', '""')}"\n${'2,\n'.repeat(100_000)}`);
    expect(rows[0][1] === long).toBe(true);
    expect([rows.length, lines.at(-1)]).toEqual([100_001, 800_001]);
  });
});

describe('encodings', () => {
  test('GB18030 loses nothing, wherever a chunk ends in a four-byte character', async () => {
    for (const value of [`a🚚${'b'.repeat(300)}`, `${'🚚'.repeat(50)}${'b'.repeat(300)}`]) {
      const content = iconv.encode(value, 'GB18030');
      for (let chunkSize = 1; chunkSize < 210; chunkSize++)
        expect(await rowsOf(content, { encoding: 'GB18030' }, { chunkSize })).toEqual([[value]]);
    }
  });

  test.each([
    ['windows-1252', '4A 4F 53 C9 92 53', 'JOSÉ’S'],
    ['ISO-8859-1', 'C3 A9', 'Ã©'],
    ['GBK', 'D2 BB '.repeat(9), '一'.repeat(9)],
  ])('%s is decoded as declared, although the bytes are valid UTF-8', async (encoding, digits, value) => {
    expect(await rowsOf(hex(`31 2C ${digits} 0A`), { encoding })).toEqual([['1', value]]);
  });

  test('a GBK trail byte that equals the delimiter', async () => {
    expect(await rowsOf(hex('31 7C 81 7C C9 CF 0A'), { encoding: 'GBK', fieldDelimiter: '|' })).toEqual([
      ['1', '亅上'],
    ]);
  });

  test.each([
    ['GB18030', '𠮷\uFFFD界'],
    ['Big5', '許功蓋'],
    ['UTF-16', '🚚\uFFFD'],
    ['UTF-16LE', '🚚界'],
    ['UTF-16BE', '🚚界'],
    ['ISO-8859-1', '\x80é'],
    ['windows-1252', '€é'],
  ])('%s, in chunks that cut its characters', async (encoding, value) => {
    const content = iconv.encode(`1,${value}\n`.repeat(3), encoding);
    expect(await rowsOf(content, { encoding }, { chunkSize: 3 })).toEqual(Array(3).fill(['1', value]));
  });

  test.each([
    ['UTF-8', '61 0A FF 0A 62'],
    ['GBK', '61 0A 81 0A 62'],
    ['GB18030', '61 0A FF 0A 62'],
    ['UTF-16LE', '6100 0A00 3DD8 0A00 6200'],
    ['windows-1252', '61 0A 81 0A 62'],
  ])('bad %s fails the job, or on request is dirty', async (encoding, digits) => {
    await expect(read(hex(digits), { encoding })).rejects.toThrow(
      `line 2: the bytes are not valid ${encoding}`,
    );
    const result = await read(hex(digits), { encoding, decodeErrorPolicy: 'dirty' });
    expect(result).toMatchObject({ rows: [['a'], ['b']], dirty: [{ line: 2 }] });
  });

  test.each([
    ['UTF-8', '61 E7 95'],
    ['GBK', '61 C9'],
    ['UTF-16LE', '6100 62'],
  ])('%s cut inside its last character', async (encoding, digits) => {
    await expect(read(hex(digits), { encoding })).rejects.toThrow('not valid');
  });
});

describe("the kernel's memory", () => {
  test('does not grow with the number of files that are checked', async () => {
    const contents = Object.fromEntries(Array.from({ length: 500 }, (_, id) => [`${id}.csv`, `${id},a\n`]));
    const { texts, files, context } = await memoryFiles(contents, {}, 16);
    const workspace = Workspace.open();
    expect((await survey(texts, files, context)).files).toHaveLength(500);
    expect(workspace.isSpent).toBe(false);
  });

  test('does not get a copy of the batch for each dirty row', async () => {
    const putBatch = vi.spyOn(Workspace.prototype, 'putBatch');
    const column = [{ value: 'first in the batch' }, ...typed('long', 'long').column];
    const { dirty } = await read('1,2\n1,x\n'.repeat(200), { column });
    expect(dirty).toHaveLength(200);
    expect(putBatch.mock.calls.length).toBeLessThan(10);
    putBatch.mockRestore();
  });
});

describe('jsonl', () => {
  const jsonl = { fileFormat: 'jsonl' };

  test('numbers keep every digit, nested values their text, and keys their order', async () => {
    const content =
      '{"n":9007199254740993.10,"2024":{"a": [1e400,"}"]},"s":"\\u754c\\n"}\r\n\n{ "s" : null, "late":true }';
    expect(await read(content, jsonl)).toMatchObject({
      names: ['n', '2024', 's', 'late'],
      rows: [
        ['9007199254740993.10', '{"a": [1e400,"}"]}', '界\n', null],
        [null, null, null, 'true'],
      ],
      lines: [1, 3],
    });
  });

  test('typed columns, by name or by place', async () => {
    const column = [
      { name: 'AT', type: 'instant' },
      { index: 0, type: 'bytes' },
      { name: 'x', type: 'double' },
      { name: 'rare', optional: true },
    ];
    const { rows, warnings } = await read('{"b":"AP8=","at":"2024-02-29T23:30:00.5Z","x":"NaN","other":1}', {
      ...jsonl,
      column,
    });
    expect(rows).toEqual([['2024-02-29 23:30:00.5', hex('00ff'), 'NaN', null]]);
    expect(warnings).toEqual([]);
  });

  test('a name must be a key of some line, however late, in some file', async () => {
    const contents = { a: '{"id":1}', b: `${'{"id":1}\n'.repeat(200_000)}{"Amount":2}`, c: '' };
    const check = async (name) => {
      const { texts, files, context } = await memoryFiles(contents, { ...jsonl, column: ['id', name] });
      return (await survey(texts, files, context)).schemas;
    };
    expect(await check('amount')).toHaveLength(1);
    await expect(check('amuont')).rejects.toThrow(/no line .* has the key "amuont".*"optional": true/);
    expect(await rowsOf('', { ...jsonl, column: ['id'] })).toEqual([]);
  });

  test.each([
    ['id', 'ID'],
    ['ID', 'id'],
  ])('a late line may spell its key "%s" as the job does, after lines with "%s"', async (name, first) => {
    const content = `${`{"${first}":1}\n`.repeat(1000)}{"${name}":2}\n{"Id":3}`;
    expect((await rowsOf(content, { ...jsonl, column: [name] })).slice(-3)).toEqual([['1'], ['2'], ['3']]);
  });

  test('the first lines together may have more keys than one line may', async () => {
    const wide = Object.fromEntries(Array.from({ length: 100_000 }, (_, at) => [`k${at}`, at]));
    const content = `{"a":1}\n${JSON.stringify(wide)}\n`;
    expect(await rowsOf(content, { ...jsonl, column: ['a', 'k99999'] })).toEqual([
      ['1', null],
      [null, '99999'],
    ]);
  });

  test('empty text is no number, since JSON has null', async () => {
    const { dirty } = await read('{"a":""}', { ...jsonl, ...typed('long') });
    expect(dirty).toMatchObject([{ reason: expect.stringContaining('"nullFormat": ""') }]);
  });

  test('nullFormat holds for all but the strings of a string column', async () => {
    const options = { ...jsonl, ...typed('long', 'string', 'string'), nullFormat: '-1' };
    expect(await rowsOf('{"a":"-1","b":-1,"c":"-1"}', options)).toEqual([[null, null, '-1']]);
  });

  test('a nested value is valid exactly where JSON.parse takes it', () => {
    const pieces = fc.constantFrom(
      ...'[]{},: \t"\\',
      '"k":',
      '"\\u00e9\\n"',
      '"\\u12"',
      '-1.5e3',
      '01',
      'true',
      'null',
      'NaN',
    );
    const damaged = fc
      .tuple(fc.json(), fc.nat(), fc.nat(2), fc.array(pieces, { maxLength: 3 }))
      .map(([text, at, cut, added]) => [...text].toSpliced(at % text.length, cut, ...added).join(''));
    const scanner = new JsonObjectScanner();
    const property = fc.property(damaged, (text) => {
      const line = Buffer.from(`{"a":[${text}]}`);
      expect(scanner.scan(line, 0, line.length)).toBe(isJson(line.toString()));
    });
    fc.assert(property, { seed: SEED, numRuns: 5000 });
  });

  test('nesting has no limit, and a line that never closes it is dirty', async () => {
    const deep = '['.repeat(1e6) + ']'.repeat(1e6);
    const { rows, dirty } = await read(`{"a":1}\n{"a":${deep}}\n{"a":[${deep}}\n`, jsonl);
    expect([rows[1][0] === deep, dirty.map(({ line }) => line)]).toEqual([true, [3]]);
  });

  test('a broken first line is only dirty, and a bare NaN is taken', async () => {
    const result = await read('{"a"\n{"a":NaN}\n{"a":-Infinity}', { ...jsonl, ...typed('double') });
    expect(result).toMatchObject({ rows: [['NaN'], ['-Infinity']], dirty: [{ line: 1 }] });
  });

  test('broken lines, repeated keys and late keys are dirty', async () => {
    const content = `${'{"a":1}\n'.repeat(1000)}{"a":1,"b":2}\n{"a":1,"a":2}\n{"a":"\\ud800"}\n{"a":`;
    expect((await read(content, jsonl)).dirty.map(({ line, reason, row }) => [line, reason, row])).toEqual([
      [1001, expect.stringContaining('"b" is not in the first lines'), ['1']],
      [1002, 'the key "a" appears twice', ['1']],
      [1003, expect.stringContaining('valid JSON'), ['{"a":"\\ud800"}']],
      [1004, expect.stringContaining('valid JSON'), ['{"a":']],
    ]);
  });
});

describe('the dirty format', () => {
  const dirtyFormat = { fileFormat: 'dirty' };
  const first =
    '{"version":1,"types":["string","date","bytes"],"values":{"z":"a\\"","2024":"2024-02-29","b":"AP8="}}\n';

  test('lines have their own schemas, in the order written', async () => {
    const other = '{"version":1,"types":["instant","long"],"values":{"t":"2024-11-03 08:30:00Z","n":12}}\n';
    const { rows, schemas } = await read(first + other + first, dirtyFormat);
    const firstRow = ['a"', '2024-02-29', hex('00ff')];
    expect(rows).toEqual([firstRow, ['2024-11-03 08:30:00', '12'], firstRow]);
    expect(schemas.map((schema) => schema.map(({ name }) => name))).toEqual([
      ['z', '2024', 'b'],
      ['t', 'n'],
    ]);
  });

  test.each([
    [first.replace('}}', '}'), 'not one valid JSON object'],
    [first.replace(':1', ':2'), 'version 2'],
    [first.replace('"string",', ''), '2 types for 3 values'],
    [first.replace('string', 'text'), '"text" is not a type'],
    ['{"a":1}', 'Is this a dirty file?'],
  ])('a broken line fails the check: %s', async (line, message) => {
    await expect(read(first + line, dirtyFormat)).rejects.toThrow(message);
  });
});
