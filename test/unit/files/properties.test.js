import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { csvDialect } from '../../../plugins/formats/common/delimiters.js';
import { NO_BYTE } from '../../../src/sdk/files/text/dialect.js';
import { JsonObjectScanner } from '../../../src/sdk/files/text/json-object.js';
import { RecordScanner } from '../../../src/sdk/files/text/scanner.js';
import { FileWindow } from '../../../src/sdk/files/text/window.js';
import { diceFor } from '../../support/dice.js';
import { drawShape, tableOf } from '../../support/shapes.js';
import { sampleSize } from '../../support/sweep.js';
import { collect, memoryFiles, NEVER, read, SEED, typed, write } from './helpers.js';

const holds = (runs, ...args) =>
  fc.assert(fc.asyncProperty(...args), { seed: SEED, numRuns: sampleSize(Math.ceil(runs / 5), runs) });
const textOf = (pieces, maxLength) => fc.string({ unit: fc.constantFrom(...pieces), maxLength });

const PIECES = [
  'a',
  'word ',
  '7',
  ',',
  '|',
  '\t',
  '"',
  '\n',
  '\r',
  '\r\n',
  'é',
  '界',
  '，',
  '🚚',
  '\\',
  '\x01',
  '#',
];
const delimiters = fc.constantFrom(',', '\t', '||', '|,|', '，', '\x01');
const newlines = fc.constantFrom('\n', '\r\n', '\r');

/** Well-formed CSV, with needless quotes, ragged and empty rows, mixed line ends, and perhaps no last one. */
const csvFiles = fc
  .tuple(
    delimiters,
    fc.array(fc.tuple(fc.array(fc.tuple(textOf(PIECES, 6), fc.boolean()), { maxLength: 4 }), newlines), {
      maxLength: 8,
    }),
    fc.boolean(),
  )
  .map(([delimiter, rows, cutLast]) => {
    const field = ([value, quote]) =>
      quote || /^"|[\r\n]/.test(value) || [...delimiter].some((sign) => value.includes(sign))
        ? `"${value.replaceAll('"', '""')}"`
        : value;
    const text = rows.map(([fields, newline]) => fields.map(field).join(delimiter) + newline).join('');
    return { delimiter, text: cutLast ? text.replace(/\r?\n$|\r$/, '') : text };
  });

/** Scans a window that is first seen to end at each of `cuts`, with other bytes after it. */
async function scan(text, dialect, cuts) {
  const whole = Buffer.from(text);
  const window = new FileWindow(
    'in.csv',
    (async function* () {
      yield whole;
    })(),
  );
  await window.more();
  const scanner = new RecordScanner(
    { ...dialect, comment: NO_BYTE },
    { skipEmpty: true, maxRecordBytes: 1e6 },
  );
  const records = [];
  for (const end of [...cuts, whole.length]) {
    window.bytes.fill('"');
    whole.copy(window.bytes, 0, 0, end);
    window.bytes[end] = 0x0a;
    Object.assign(window, { end, ended: end === whole.length, fills: window.fills + 1 });
    while (scanner.next(window)) {
      const { fields, line, start } = scanner;
      const values = Array.from({ length: fields.count }, (_, field) => scanner.fieldText(window, field));
      records.push({ values, line, start });
    }
  }
  return records;
}

test('the scanner agrees with csv-parse, wherever its input is cut', () =>
  holds(1500, csvFiles, async ({ delimiter, text }) => {
    const expected = parse(text, {
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_column_count: true,
      relax_quotes: true,
      skip_empty_lines: true,
    });
    const bytes = Buffer.from(text);
    const dialect = csvDialect({}, delimiter);
    const records = await scan(text, dialect, []);
    expect(records.map(({ values }) => values)).toEqual(expected);
    for (const { line, start } of records)
      expect(line).toBe(bytes.toString('utf8', 0, start).split(/\r\n|\r|\n/).length);
    expect(await scan(text, dialect, bytes.keys())).toEqual(records);
  }));

const configs = fc.record({
  escapeMode: fc.constantFrom(1, 2),
  useTextQualifier: fc.boolean(),
  recordDelimiter: fc.constantFrom(undefined, '\r\n', '##'),
});
const outcomeOf = (work) => work.catch((error) => error.message);

test('malformed text gives the same records or the same error, wherever it is cut', () =>
  holds(3000, textOf([...PIECES, ' ', '"'], 25), delimiters, configs, async (text, delimiter, config) => {
    const dialect = csvDialect(config, delimiter);
    const cuts = Buffer.from(text).keys();
    expect(await outcomeOf(scan(text, dialect, cuts))).toEqual(await outcomeOf(scan(text, dialect, [])));
  }));

test('a divided file gives the rows, dirty rows and lines of an undivided one', () => {
  const line = fc.oneof(
    {
      weight: 5,
      arbitrary: fc
        .tuple(fc.nat(), textOf(PIECES, 8))
        .map(([id, value]) => `${id},"${value.replaceAll('"', '""')}"`),
    },
    fc.constantFrom('', 'x,bad', '9', '1,5" nail', '2,"a"b', '# a "comment', '3,a,b', '4,\uFEFF'),
  );
  const body = fc.array(fc.tuple(line, newlines), { maxLength: 40 }).map((lines) => lines.flat().join(''));
  return holds(
    300,
    body,
    fc.integer({ min: 2, max: 9 }),
    fc.integer({ min: 1, max: 50 }),
    async (rest, count, chunkSize) => {
      const options = {
        ...typed('long', 'string'),
        skipLines: 1,
        skipHeader: true,
        csvReaderConfig: { useComments: true },
      };
      const { texts, files } = await memoryFiles(
        { 'in.csv': `\uFEFF"title\nid,v\n0,first\n${rest}` },
        options,
        chunkSize,
      );
      const ranges = await texts.divide(files[0], count, NEVER);
      expect(ranges.at(-1).end).toBe(files[0].size);
      expect(await collect(texts, files[0], ranges)).toEqual(await collect(texts, files[0]));
    },
  );
});

const cells = fc.oneof(
  textOf([...PIECES, ' ', '\uFEFF', '\uFFFD', 'n'], 6),
  fc.constantFrom(null, '', 'null', '\\N'),
);
const smallTables = fc
  .integer({ min: 1, max: 4 })
  .chain((width) =>
    fc.array(fc.array(cells, { minLength: width, maxLength: width }), { minLength: 1, maxLength: 6 }),
  );
const shapedTables = fc.noShrink(fc.noBias(fc.nat())).map((seed) => {
  const shape = drawShape(diceFor(seed).next, { mostCells: 20_000, mostBytes: 100_000 });
  return tableOf({ ...shape, isTyped: false }).rows;
});
const tables = fc.oneof({ weight: 20, arbitrary: smallTables }, shapedTables);
const stringsLike = (rows) => typed(...rows[0].map(() => 'string'));

test('what the csv writer writes reads back equal, in every dialect and encoding', () =>
  holds(
    1500,
    tables,
    fc.record({
      fieldDelimiter: delimiters,
      nullFormat: fc.constantFrom('\\N', 'null', ''),
      encoding: fc.constantFrom('UTF-8', 'UTF-16', 'GB18030'),
    }),
    fc.oneof(
      fc.record({
        escapeMode: fc.constantFrom(1, 2),
        textQualifier: fc.constantFrom('"', '7'),
        forceQualifier: fc.boolean(),
      }),
      fc.constant({ escapeMode: 2, useTextQualifier: false }),
    ),
    fc.constantFrom('\n', '\r\n', '##'),
    fc.integer({ min: 4, max: 9 }),
    async (rows, shared, config, lineDelimiter, chunkSize) => {
      fc.pre(config.useTextQualifier !== false || shared.nullFormat === '\\N');
      fc.pre(config.textQualifier !== '7' || config.escapeMode === 1);
      const header = rows[0].map((_, column) => `name${column}`);
      const written = await write(rows, {
        ...shared,
        fileFormat: 'csv',
        header,
        lineDelimiter,
        csvWriterConfig: config,
      });
      const csvReaderConfig = { ...config, recordDelimiter: lineDelimiter, skipEmptyRecords: false };
      const options = { ...shared, ...stringsLike(rows), skipHeader: true, csvReaderConfig };
      const chunks = { chunkSize: chunkSize * Math.ceil(written.bytes.length / 1000) };
      expect((await read(written.bytes, options, chunks)).rows).toEqual(rows);
    },
  ));

test('the text writer refuses a row, or it reads back equal', () =>
  holds(
    1000,
    tables,
    delimiters,
    fc.constantFrom('\n', '##'),
    async (rows, fieldDelimiter, lineDelimiter) => {
      const shared = { fieldDelimiter, nullFormat: '\\N' };
      const { bytes, dirty } = await write(rows, {
        ...shared,
        lineDelimiter,
        header: rows[0].map(() => 'name'),
      });
      const csvReaderConfig = {
        useTextQualifier: false,
        recordDelimiter: lineDelimiter,
        skipEmptyRecords: false,
      };
      const back = await read(bytes, { ...shared, ...stringsLike(rows), skipHeader: true, csvReaderConfig });
      expect(back.rows).toEqual(rows.filter((_, index) => !dirty.some(({ row }) => row === index)));
    },
  ));

test('jsonl reads back equal, and JSON.parse agrees', () =>
  holds(500, tables, async (rows) => {
    const { bytes, text } = await write(rows, { fileFormat: 'jsonl' });
    expect(
      text
        .trimEnd()
        .split('\n')
        .map((line) => Object.values(JSON.parse(line))),
    ).toEqual(rows);
    expect((await read(bytes, { fileFormat: 'jsonl' })).rows).toEqual(rows);
  }));

test('the JSON scanner takes just the objects that JSON.parse takes', () => {
  const objects = fc
    .dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 })
    .map((object) => JSON.stringify(object));
  const slips = fc.constantFrom('', '', ' ', ',', '"', '}', ']', '{', ':', '\\', '0', '.', '-', 'e');
  return holds(4000, objects, fc.nat(), fc.nat(1), slips, async (valid, place, cut, slip) => {
    const at = place % (valid.length + 1);
    const bytes = Buffer.from(valid.slice(0, at) + slip + valid.slice(at + cut));
    const expected = await outcomeOf((async () => JSON.parse(bytes.toString()))());
    const scanner = new JsonObjectScanner();
    expect(scanner.scan(bytes, 0, bytes.length)).toBe(typeof expected === 'object');
    if (typeof expected !== 'object') return;
    const members = Array.from({ length: scanner.keys.count }, (_, member) => {
      const [start, text] = [scanner.values.spans[member * 2], scanner.valueAt(member)];
      return [scanner.keyAt(member), start < 0 ? null : bytes[start - 1] === 0x22 ? text : JSON.parse(text)];
    });
    expect(Object.fromEntries(members)).toEqual(expected);
  });
});
