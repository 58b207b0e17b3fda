import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { lettersOf } from '../../plugins/formats/xlsx/limits.ts';
import { XmlScanner } from '../../plugins/formats/xlsx/xml-scanner.ts';
import { bookOf, partsOf, rowsXml, sheetOf, zipOf } from '../support/excel/parts.js';
import { hasOpenpyxl, workbookBy } from '../support/excel/workbooks.js';
import { read as readFile } from '../unit/files/helpers.js';

const read = async (bytes, options) => readFile(await bytes, options, { name: 'in.xlsx' });
const rowsOf = async (...given) => (await read(...given)).rows;
const tableOf = (rows) => bookOf(rowsXml(rows));
const typesIn = ({ schemas }) => schemas[0].map(({ type, temporal }) => temporal ?? type);

/** The value of a sheet's only cell, or why its row is dirty. */
async function valueOf(cell, settings, options) {
  const { rows, dirty } = await read(bookOf(`<row r="1">${cell}</row>`, settings), options);
  return dirty.length > 0 ? dirty[0].reason : rows[0][0];
}

describe('a cell', () => {
  test.each([
    ['<t> a  b </t>', ' a  b '],
    ['<t/>', ''],
    ['<r><rPr><b/></rPr><t>東</t></r>\n<r><t>京</t></r><rPh sb="0"><t>トウ</t></rPh><phoneticPr/>', '東京'],
    ['<t>&lt;&amp;amp;&#233;&#x1F600;&quot;&apos;&#13;</t>', '<&amp;é😀"\'\r'],
    ['<t>a\r\nb_x000D_\n_x005F_x0041__x0001_ _x12_ _xD83D__xDE00_</t>', 'a\nb\r\n_x0041_\x01 _x12_ 😀'],
    ['<t>a<![CDATA[<&amp;]]>b<!-- <t> -->c<?x y?></t>', 'a<&amp;bc'],
    ['<t>a_xD83D_</t>', 'cell A1: its text has half of a surrogate pair'],
  ])('with the string %j has its text, shared or inline', async (xml, text) => {
    expect(await valueOf('<c r="A1" t="s"><v>1</v></c>', { strings: ['<t>no</t>', xml] })).toBe(text);
    expect(await valueOf(`<c r="A1" t="inlineStr"><is>${xml}</is></c>`)).toBe(text);
  });

  test.each([
    ['1.1000000000000001', '1.1', 'double'],
    ['0.30000000000000004', '0.30000000000000004', 'double'],
    ['7.0000000000000007E-2', '0.07', 'double'],
    ['9007199254740993', '9007199254740993', 'long'],
    ['123456789012345678901234567890', '123456789012345678901234567890', 'long'],
    ['1234567890123456.7', '1234567890123456.7', 'double'],
    ['0.12345678901234567890123', '0.12345678901234567890123', 'double'],
    ['-1E-10', '-0.0000000001', 'double'],
    ['1.0', '1', 'long'],
    ['1.5E+15', '1500000000000000', 'long'],
    ['1E+300', '1e+300', 'double'],
    ['1E-330', `0.${'0'.repeat(329)}1`, 'double'],
    [' +007 ', '7', 'long'],
  ])('with the number %s is %s', async (stored, text, type) => {
    const result = await read(bookOf(`<row><c><v>${stored}</v></c></row>`.repeat(2)));
    expect([result.rows, typesIn(result)]).toEqual([[[text], [text]], [type]]);
  });

  const NO_DATE = expect.stringContaining("is none in Excel's calendar");
  test.each([
    [14, 1, '1900-01-01'],
    [14, 59, '1900-02-28'],
    [14, 60, NO_DATE],
    [14, 61, '1900-03-01'],
    [14, 0, NO_DATE],
    [14, -5, NO_DATE],
    [14, 2958465, '9999-12-31'],
    [14, 2958466, NO_DATE],
    [14, 45351.5, '2024-02-29 12:00:00'],
    [22, '45351.999999999993', '2024-03-01 00:00:00'],
    [22, '4.5351000001423611E4', '2024-02-29 00:00:00.123'],
    [31, 45351, '2024-02-29'],
    [55, 45351, '2024-02-29'],
    [55, 0.25, '06:00:00'],
    [20, 0, '00:00:00'],
    [20, 45351.5, '2024-02-29 12:00:00'],
    [46, 1.5, '36:00:00'],
    [46, 50, '1200:00:00'],
    ['[mm]:ss.0', -0.5, '-12:00:00'],
    ['[$-804]yyyy"年"m"月"d"日";@', 45351, '2024-02-29'],
    ['[$-411]ggge\\.m', 45351, '2024-02-29'],
    ['mmmm', 45351, '2024-02-29'],
    ['mm:ss.000', 0.5, '12:00:00'],
    ['0.00E+00', 45351, '45351'],
    ['[Red]General" days"', 45351, '45351'],
    ['#,##0 m_s', 45351, '45351'],
  ])('with the format %j and the number %s', async (format, serial, text) => {
    expect(await valueOf(`<c r="A1" s="1"><v>${serial}</v></c>`, { formats: [format] })).toEqual(text);
  });

  test.each([
    ['<c t="b"><v>1</v></c>', 'true'],
    ['<c><f>1+1</f><v>2</v></c>', '2'],
    ['<c t="str"><f>A2</f><v> x_x000D_</v></c>', ' x\r'],
    ['<c t="d"><v>1850-02-28T01:02:03.000004Z</v></c>', '1850-02-28 01:02:03.000004'],
    ['<c t="d"><v>08:29:59.99999999999680250</v></c>', '08:30:00'],
    ['<c t="d"><v>PT36H1M0.5S</v></c>', '36:01:00.5'],
    ['<c t="d"><v>2023-02-29</v></c>', 'cell A1: not a date'],
    ['<c><v>NaN</v></c>', 'cell A1: not a number'],
    ['<c><f>1+1</f><v/></c>', expect.stringContaining('cell A1: its formula has no saved result')],
    ['<c t="e"><v>#N/A</v></c>', expect.stringContaining('cell A1: it has the error #N/A')],
  ])('%s', async (cell, value) => expect(await valueOf(cell)).toEqual(value));

  test('does not take a placeholder for the result of a formula', async () => {
    const cell = '<c><f>1+1</f><v>0</v></c>';
    expect(await valueOf(cell, { settings: '<calcPr fullCalcOnLoad="1"/>' })).toContain('no saved result');
    expect(await valueOf(cell)).toBe('0');
  });

  test('with an error is NULL under nullFormat, and harmless in a column that is not read', async () => {
    const book = bookOf(`${rowsXml([[1, 2]])}<row><c><v>3</v></c><c t="e"><v>#N/A</v></c></row>`);
    expect((await read(book)).dirty).toMatchObject([{ line: 2, row: ['3', null] }]);
    const result = await read(book, { nullFormat: '#N/A' });
    expect([result.rows[1], typesIn(result)]).toEqual([
      ['3', null],
      ['long', 'long'],
    ]);
    expect(await rowsOf(book, { column: [{ index: 0 }] })).toEqual([['1'], ['3']]);
  });
});

describe('a sheet', () => {
  test('keeps the places of absent cells and rows, and drops the empty rows that end it', async () => {
    const padding = '<row r="5"><c r="F5" s="1"/></row><row r="6"><c t="str"><f>""</f><v></v></c></row>';
    const book = bookOf(rowsXml([[1, null, 'x'], null, [null, 'y']]) + padding, { formats: [14] });
    const { rows, lines, warnings } = await read(book);
    expect(rows).toEqual([
      ['1', null, 'x'],
      [null, null, null],
      [null, 'y', null],
    ]);
    expect([lines, warnings]).toEqual([[1, 2, 3], [expect.stringContaining('1 empty row(s)')]]);
    expect(await rowsOf(book, { skipEmptyRows: true })).toEqual([rows[0], rows[2]]);
  });

  test('may have prefixes, any quotes and spacing, no references, UTF-16 and Zip64', async () => {
    const xml = `<x:worksheet xmlns:x="u"><x:sheetData>\n<x:row\n spans="a>b">
      <x:c t = 's' x:r="Z9"><x:v>0</x:v></x:c><x:c/><x:c ><x:v >2</x:v ></x:c></x:row>
      <x:row><x:c r='c3'><x:v>3</x:v></x:c></x:row></x:sheetData></x:worksheet>`;
    for (const bytes of [xml, Buffer.from(`\uFEFF${xml}`, 'utf16le')]) {
      const book = zipOf(partsOf({ a: bytes }, { strings: ['<x:t>é</x:t>'] }), { forceZip64Format: true });
      expect(await rowsOf(book)).toEqual([
        ['é', null, '2'],
        [null, null, null],
        [null, null, '3'],
      ]);
    }
  });

  test('is scanned alike wherever its chunks end', async () => {
    const xml = Buffer.from(`<a><!-- > --><t s='>"' r="1">é&amp;\r\n<![CDATA[]]]]>_x0041_</t><t/></a>`);
    for (let cut = 0; cut <= xml.length; cut++) {
      const scanner = new XmlScanner(1000);
      let tags = 0;
      for await (const filled of scanner.fill([xml.subarray(0, cut), xml.subarray(cut)], scanner))
        for (; filled.next(); tags++) filled.gatherRuns();
      expect([tags, scanner.text.content.toString()]).toEqual([5, 'é&\n]]A']);
    }
  });

  test.each(['', '<workbookPr date1904="1"/>'])(
    'has the same values whether the kernel or the general scanner reads it %s',
    async (settings) => {
      const digits = (count) => fc.stringMatching(new RegExp(`^[0-9]{${count}}$`));
      const float = fc.oneof(
        fc.double({ min: -1e17, max: 1e17, noNaN: true }),
        fc.tuple(fc.integer(), fc.nat(12)).map(([whole, scale]) => whole / 10 ** scale),
        fc.tuple(fc.nat(3_100_000), fc.nat(1e9)).map(([days, part]) => days + part / 1e9),
        fc.nat(62 * 2000).map((part) => part / 2000),
      );
      const number = fc.oneof(
        float.map(String),
        fc.tuple(float, fc.integer({ min: 15, max: 18 })).map(([value, count]) => value.toPrecision(count)),
        float.map((value) => value.toExponential(16).toUpperCase()),
        fc.tuple(digits('1,19'), digits('0,18')).map((parts) => parts.filter(Boolean).join('.')),
        fc.constantFrom('0', '-0', '0.0', '-0.0', '1.', '.5', '1e', '-', ' 1', '1E+15', '1E-6', '9E-7'),
      );
      const piece = fc.constantFrom(
        ...'a|é| |_|x|_x000D_|\r|\n|>|&lt;|&gt;|&amp;|&quot;|&apos;|&#10;'.split('|'),
      );
      const text = fc.array(piece, { maxLength: 24 }).map((pieces) => pieces.join(''));
      const formula = fc.constantFrom('', '<f>A1&gt;1</f>', '<f t="shared" si="0"/>');
      const cell = fc.oneof(
        {
          weight: 12,
          arbitrary: fc.tuple(fc.nat(7), formula, number).map(([s, f, v]) => ` s="${s}">${f}<v>${v}</v></c>`),
        },
        fc.tuple(formula, text).map(([f, v]) => ` t="str">${f}<v>${v}</v></c>`),
        text.map((v) => ` t="inlineStr"><is><t xml:space="preserve">${v}</t></is></c>`),
        fc.nat(299).map((v) => ` t="s"><v>${v}</v></c>`),
        fc.nat(2).map((v) => ` t="b"><v>${v}</v></c>`),
        fc.constantFrom('/>', ' s="1"/>', ' t="n"/>', ' t="n"><v>1</v></c>', '><v></v></c>'),
      );
      const cells = fc.sample(cell, { seed: 1, numRuns: 3000 });
      const strings = fc.sample(text, { seed: 2, numRuns: 300 });
      const rowOf = (row, rests) =>
        `<row r="${row}" ht="1">${rests.map((rest, column) => `<c r="${lettersOf(column)}${row}"${rest}`).join('')}</row>`;
      // Each cell has a row of its own, and then a column of its own, which shows its type.
      for (const xml of [cells.map((one, row) => rowOf(row + 1, [one])).join('\n'), rowOf(1, cells)]) {
        const readWith = async (space) => {
          const book = bookOf(xml.replaceAll(' r="', `${space} r="`), {
            strings: strings.map((one) => `<t${space}>${one}</t>`),
            formats: [14, 22, 20, 46, 55],
            settings,
          });
          const { rows, dirty, schemas } = await read(book, { skipFooter: 0 });
          return { rows, dirty, schemas };
        };
        expect(await readWith('')).toEqual(await readWith(' '));
      }
    },
  );

  test('has the types of all its rows, and text where they are mixed', async () => {
    const rows = [...Array(20_000).fill([1, 1, 1, 1]), [2, 2.5, 'n/a', '']];
    const result = await read(tableOf(rows));
    expect(typesIn(result)).toEqual(['long', 'double', 'string', 'long']);
    expect([result.rows.length, result.rows.at(-1)]).toEqual([20_001, ['2', '2.5', 'n/a', null]]);
  });

  test('does not take plain numbers for dates, nor read them by numberFormat', async () => {
    await expect(read(tableOf([[45351]]), { column: [{ index: 0, type: 'date' }] })).rejects.toThrow(
      'format of a date',
    );
    const options = { column: [{ index: 0, type: 'double' }], numberFormat: '1.234,5' };
    const { rows, dirty } = await read(tableOf([['2.000,5'], [1.234]]), options);
    expect([rows, dirty.length]).toEqual([[['2000.5']], 1]);
  });

  test('finds shared strings in a table that is larger than what is held in memory', async () => {
    const textOf = (index) => `${index} `.padEnd(index % 130, 'x');
    const strings = Array.from({ length: 280_000 }, (_, index) => `<t>${textOf(index)}</t>`);
    const indexes = Array.from({ length: 5000 }, (_, row) => 279_999 - ((row * 104_729) % 280_000));
    const book = bookOf(indexes.map((index) => `<row><c t="s"><v>${index}</v></c></row>`).join(''), {
      strings,
    });
    expect(await rowsOf(book)).toEqual(indexes.map((index) => [textOf(index)]));
  });

  const REPORT = [['Report'], null, ['id', 'Price', 'note'], [1, 2.5, 'a'], [2, 3], null, ['Total', 5.5]];

  test('takes a header, titles, a footer and columns by name', async () => {
    const options = { skipLines: 1, skipFooter: 1 };
    const result = await read(tableOf(REPORT), { ...options, column: 'auto' });
    expect(result).toMatchObject({ names: ['id', 'Price', 'note'], lines: [4, 5] });
    expect(typesIn(result)).toEqual(['long', 'double', 'string']);
    expect(await rowsOf(tableOf(REPORT), { ...options, column: ['price', 'id'] })).toEqual([
      ['2.5', '1'],
      ['3', '2'],
    ]);
  });

  test('does not guess that a title or a row of values is the header', async () => {
    const titled = tableOf([['Report'], ['name', 'city'], ['a', 'b']]);
    for (const options of [{ column: 'auto' }, { skipHeader: true }])
      await expect(read(titled, options)).rejects.toThrow('may be a title');
    const twoTables = tableOf([['a', 1], ['b', 2], null, ...REPORT.slice(2, 5)]);
    await expect(read(twoTables, { column: 'auto' })).rejects.toThrow('above row 4 may be data');
    const years = tableOf([
      ['city', 2024],
      ['a', 1],
    ]);
    await expect(read(years, { column: 'auto' })).rejects.toThrow('may be data');
    expect((await read(years, { column: 'auto', skipHeader: true })).names).toEqual(['city', '2024']);
  });

  test.each([
    [{ column: 'auto' }, 1],
    [{ skipHeader: true }, 1],
    [{ column: ['id', 'price', 'note'] }, 1],
    [{ skipHeader: true, column: ['long', 'double', 'string'].map((type, index) => ({ index, type })) }, 0],
  ])('leaves out a title and a margin under %j', async (options, margin) => {
    const rows = [null, ...REPORT.slice(0, 5)].map((row) => row && [...Array(margin).fill(null), ...row]);
    expect(await read(tableOf(rows), options)).toMatchObject({
      rows: [
        ['1', '2.5', 'a'],
        ['2', '3', null],
      ],
      lines: [5, 6],
      warnings: [expect.stringContaining('Set "skipLines": 3')],
    });
  });

  test('keeps a first column that has values, is asked for by index, or may be one of NULLs', async () => {
    const rows = [
      [null, 'a', 'b'],
      [null, 1, 2],
    ];
    expect(await rowsOf(tableOf([...rows, [7, 3, 4]]), { column: 'auto' })).toEqual([
      [null, '1', '2'],
      ['7', '3', '4'],
    ]);
    expect(await rowsOf(tableOf(rows), { skipHeader: true, column: [{ index: 1 }] })).toEqual([['1']]);
    expect(await rowsOf(tableOf(rows.slice(1)))).toEqual([[null, '1', '2']]);
  });

  test.each([
    ['<c r="A5" t="s"><v>0</v></c><c r="B5"><v>6</v></c>', true],
    ['<c r="B5"><f>SUM(B2:B4)</f><v>6</v></c>', true],
    ['<c r="A5"><v>4</v></c><c r="B5"><f>3+3</f><v>6</v></c>', false],
    ['<c r="B5"><v>6</v></c>', false],
  ])('tells whether the last row %s may be a total', async (cells, isTotal) => {
    const table = rowsXml([
      ['id', 'n'],
      [1, 1],
      [2, 2],
      [3, 3],
    ]);
    const book = bookOf(`${table}<row r="5">${cells}</row>`, { strings: ['<t>Grand Total:</t>'] });
    const message = 'the last row, 5, looks like a total';
    const { warnings } = await read(book, { skipHeader: true });
    expect(warnings).toEqual(isTotal ? [expect.stringContaining(message)] : []);
    if (isTotal) await expect(read(book, { column: 'auto' })).rejects.toThrow(message);
    expect(await rowsOf(book, { column: 'auto', skipFooter: 0 })).toHaveLength(4);
  });

  test('says that a row of units is read as data', async () => {
    const { rows, warnings } = await read(
      tableOf([
        ['id', 'n'],
        [null, 'kg'],
        [1, 2],
      ]),
      { column: 'auto' },
    );
    expect([rows.length, warnings]).toEqual([2, [expect.stringContaining('row 2 may hold units')]]);
  });

  test('gives a merged value once, and says so', async () => {
    const sheet = sheetOf(rowsXml([['a', null, 'b']]), '<mergeCells><mergeCell ref="A1:B1"/></mergeCells>');
    const warnings = [expect.stringContaining('merged cells')];
    expect(await read(zipOf(partsOf({ sheet })))).toMatchObject({ rows: [['a', null, 'b']], warnings });
  });
});

describe('a workbook', () => {
  const sheets = { Empty: sheetOf('<row><c s="0"/></row>'), One: sheetOf(rowsXml([[1]])) };

  test('needs a choice only if several sheets have data', async () => {
    expect(await rowsOf(zipOf(partsOf(sheets)))).toEqual([['1']]);
    const book = zipOf(partsOf({ ...sheets, 二: sheetOf(rowsXml([[2]])) }));
    await expect(read(book)).rejects.toThrow(/several sheets with data.*\["Empty","One","二"\]/);
    for (const sheet of ['二', 3, '3']) expect(await rowsOf(book, { sheet })).toEqual([['2']]);
    expect(await rowsOf(book, { sheet: 'one' })).toEqual([['1']]);
    for (const sheet of [0, 4, 'x']) await expect(read(book, { sheet })).rejects.toThrow('has no sheet');
  });

  const OLD = Buffer.from('d0cf11e0a1b11ae1'.padEnd(1024, '0'), 'hex');
  const DTD = '<!DOCTYPE a [<!ENTITY b "c">]>';
  const withPart = (name, change) => {
    const parts = partsOf(sheets);
    return zipOf({ ...parts, [name]: change(parts[name]) });
  };
  test.each([
    ['Save it as .xlsx, without a password', () => OLD],
    ['binary workbook (.xlsb)', () => withPart('_rels/.rels', (xml) => xml.replace('book.xml', 'book.bin'))],
    ['no workbook in it', () => zipOf({ 'a.csv': '1' })],
    ['cut short', async () => (await tableOf([[1]])).subarray(0, -30)],
    ['XML is cut short', () => withPart('xl/sheet1.xml', (xml) => xml.replace(/<\/sheetData.*/, ''))],
    ['has a DTD', () => withPart('xl/sheet1.xml', (xml) => DTD + xml)],
    ['has a DTD', () => withPart('xl/book.xml', (xml) => DTD + xml)],
    ['not valid UTF-8', () => zipOf(partsOf({ a: Buffer.from(sheetOf(rowsXml([['é']])), 'latin1') }))],
    ['unknown entity &b;', () => bookOf('<row><c t="str"><v>&b;</v></c></row>')],
    ['tags that do not match', () => bookOf('<row><c><v>1</c></v></row>')],
    ['shared string is missing', () => bookOf('<row><c t="s"><v>0</v></c></row>')],
    ['out of order', () => bookOf('<row r="2"/><row r="1"/>')],
    ['has two values', () => bookOf(`<row r="1">${'<c r="A1"><v>1</v></c>'.repeat(2)}</row>`)],
    ['over 16384 columns', () => bookOf('<row r="1"><c r="XFE1"><v>1</v></c></row>')],
    ['cells up to XFD1048576 would take', () => bookOf('<row><c r="XFD1048576"><v>1</v></c></row>')],
  ])('is refused: %s', (message, make) => expect(read(make())).rejects.toThrow(message));

  test('is named for what it is when it is read as text', async () => {
    await expect(readFile(await tableOf([[1]]))).rejects.toThrow('an Excel workbook. Set "fileFormat"');
    await expect(readFile(OLD, {}, { name: 'in.xls' })).rejects.toThrow('Save it as .xlsx');
  });

  test('is refused if a digit has changed', async () => {
    const book = await zipOf(partsOf({ a: sheetOf(rowsXml([[7777]])) }), { compress: false });
    book.write('8', book.indexOf('7777'));
    await expect(read(book)).rejects.toThrow('wrong checksum');
  });

  test('is refused if it inflates past the limit, whatever size it states', async () => {
    const book = await bookOf('<row/>'.repeat(200_000));
    const limit = { maxWorkbookBytes: 1_000_000 };
    await expect(read(book, limit)).rejects.toThrow(/unpacks to 120\d+ bytes.*maxWorkbookBytes/);
    // The sheet is the directory's last entry.
    book.writeUInt32LE(1000, book.lastIndexOf('PK\x01\x02') + 24);
    await expect(read(book, limit)).rejects.toThrow('does not have the 1000 bytes');
    const strings = [`<t>${'x'.repeat(30_000)}</t>`];
    const repeating = bookOf('<row><c t="s"><v>0</v></c></row>'.repeat(100), { strings });
    await expect(read(repeating, limit)).rejects.toThrow('maxWorkbookBytes');
    await expect(read(bookOf(' '.repeat(1 << 20)), { maxRecordBytes: 9000 })).rejects.toThrow(
      'maxRecordBytes',
    );
  });

  test.skipIf(!hasOpenpyxl).each([
    ['openpyxl', {}],
    ['openpyxl', { hasIsoDates: true }],
    ['openpyxl', { is1904: true }],
    ['xlsxwriter', { is1904: true }],
  ])('of %s with %j has the values that were written', async (library, settings) => {
    const typed = (id) => [
      ['number', `${id * 7919}`],
      ['number', `${id / 100}`],
      ['date', new Date(Date.UTC(1905, 0, id * 97)).toISOString().slice(0, 10)],
      ['datetime', new Date(id * 7_654_321_010 + 1).toISOString().slice(0, 23).replace('T', ' ')],
      ['time', `0${id % 10}:30:59`],
    ];
    const rows = Array.from({ length: 400 }, (_, id) => [
      ...typed(id),
      id % 3 ? ` 漢\n<${id}>` : null,
      id % 2 === 0,
    ]);
    const result = await read(workbookBy(library, rows, settings));
    expect(typesIn(result)).toEqual(['long', 'double', 'date', 'datetime', 'time', 'string', 'bool']);
    const textOf = (cell) => (Array.isArray(cell) ? cell[1] : (cell?.toString() ?? null));
    expect(result.rows).toEqual(rows.map((row) => row.map(textOf)));
  });
});
