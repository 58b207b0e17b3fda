import assert from 'node:assert/strict';
import { isUtf8 } from 'node:buffer';
import { isDeepStrictEqual } from 'node:util';
import { parse } from 'csv-parse/sync';
import { typed, write } from '../../../test/unit/files/helpers.js';
import { mutate } from '../mutate.js';
import { assertRows, orUndefined } from '../oracle.js';
import { outcomeOf, readFile } from './files.js';

const DELIMITERS = [',', ',', '\t', '|', '||', '，', '\x01'];
const NEWLINES = ['\r\n', '\n', '\r'];

const filled = (records) => records.filter((record) => /[^ \t]/.test(record.join('')));

/** The widths that most of these records have. A record of another is dirty. */
function usualWidths(records, listed) {
  const widths = records.map(({ length }) => length);
  const countOf = (width) => widths.filter((other) => other === width).length;
  const most = Math.max(0, ...widths.map(countOf));
  return [...new Set([...widths, listed])].filter((width) => countOf(width) === most);
}

/** Damaged CSV, against csv-parse and against itself in other chunks. */
export const reading = {
  make(random) {
    const [delimiter, newline, shape] = [random.pick(DELIMITERS), random.pick(NEWLINES), random.shape()];
    const width = shape.width - (shape.constants ?? 0);
    const field = (text) => {
      const value = text ?? '';
      const needsQuotes = /["\r\n]/.test(value) || value.includes(delimiter[0]);
      return needsQuotes || random.chance(0.2) ? `"${value.replaceAll('"', '""')}"` : value;
    };
    const lines = random.table(shape, field).map((row) => row.slice(0, width).join(delimiter) + newline);
    const constants = Array(shape.width - width).fill('k'.repeat(shape.constantBytes));
    const words = ['"', '""', delimiter, ...NEWLINES, '\\', ' ', '\0', `${delimiter}"`, 'x'.repeat(70)];
    const config = random.pick([{}, {}, {}, { escapeMode: 2 }, { useComments: true, trimWhitespace: true }]);
    const bytes = mutate(random, Buffer.from(lines.join('')), words);
    return {
      bytes,
      delimiter,
      width,
      constants,
      config,
      chunkSize: random.pieceOf(bytes, [1 + random.below(70)]),
    };
  },

  async check({ bytes, delimiter, width, constants, config, chunkSize }) {
    const columns = typed(...Array(width).fill('string'));
    columns.column.push(...constants.map((value) => ({ type: 'string', value })));
    const options = { ...columns, fieldDelimiter: delimiter, csvReaderConfig: config };
    const whole = await readFile(bytes, options);
    const pieces = await readFile(bytes, options, { chunkSize });
    assert.deepEqual(pieces.value?.rows, whole.value?.rows, 'the rows depend on the chunks');
    if (!whole.value || Object.keys(config).length > 0) return outcomeOf(whole);

    assert(isUtf8(bytes), 'it takes bytes that are not UTF-8');
    const settings = {
      delimiter,
      record_delimiter: NEWLINES,
      relax_column_count: true,
      skip_empty_lines: true,
    };
    // csv-parse takes a NUL after a closing quote for the end of its input.
    const text = bytes.toString().replaceAll('\0', '␀');
    const records = orUndefined(() => parse(text, settings));
    const { rows, dirty, warnings } = whole.value;
    if (records) {
      // Rows of delimiters alone are left out at the end, but never in silence.
      const dropsLast = warnings.some((warning) =>
        warning.includes('have only delimiters, and are left out'),
      );
      const withoutLast = (some) =>
        dropsLast && filled(some.slice(rows.length)).length === 0 ? some.slice(0, rows.length) : some;
      const restored = (record) => [
        ...record.slice(0, width).map((field) => field.replaceAll('␀', '\0')),
        ...constants,
      ];
      // Blank records have no say, but csv-parse does not tell them from those with a quoted empty field.
      const first = records.slice(0, 20);
      const choices = [filled(first), first]
        .flatMap((some) => usualWidths(some, width))
        .map((usual) => records.filter(({ length }) => length === Math.max(usual, width)))
        .map(withoutLast);
      const fitting = choices.find((choice) => isDeepStrictEqual(choice.map(restored), rows)) ?? choices[0];
      assertRows(rows, fitting.map(restored));
      assert(
        dirty.length >= filled(records).length - filled(fitting).length,
        'a row of another width is lost',
      );
    }
    return outcomeOf(whole);
  },
};

/** What the encoder writes, the scanner and csv-parse read back. */
export const roundTrip = {
  make(random) {
    const shape = random.shape();
    const cell = (text) => (!shape.isLarge && random.chance(0.05) ? random.pick(['\\N', '\uFEFF']) : text);
    return {
      rows: random.table(shape, cell),
      shared: { fieldDelimiter: random.pick(DELIMITERS), nullFormat: random.pick(['\\N', 'null', '']) },
      fileFormat: random.pick(['csv', 'csv', 'text']),
      config: random.pick([{}, {}, { escapeMode: 2 }, { forceQualifier: true }, { textQualifier: "'" }]),
      lineDelimiter: random.pick(['\n', '\r\n', '##']),
    };
  },

  async check({ rows, shared, fileFormat, config, lineDelimiter }) {
    if (fileFormat === 'text')
      [config, shared] = [{ useTextQualifier: false }, { ...shared, nullFormat: '\\N' }];
    const header = rows[0].map((_, index) => `c${index}`);
    const own = {
      fileFormat,
      header,
      lineDelimiter,
      ...(fileFormat === 'csv' && { csvWriterConfig: config }),
    };
    const { bytes, dirty } = await write(rows, { ...shared, ...own });
    assert(fileFormat === 'text' || dirty.length === 0, 'csv refuses a row');
    const kept = rows.filter((_, index) => !dirty.some(({ row }) => row === index));
    const csvReaderConfig = { ...config, recordDelimiter: lineDelimiter, skipEmptyRecords: false };
    const columns = typed(...header.map(() => 'string'));
    const back = await readFile(bytes, {
      ...shared,
      ...columns,
      skipHeader: true,
      csvReaderConfig,
      maxRecordBytes: 1 << 24,
    });
    assert.ifError(back.error);
    assertRows(back.value.rows, kept);
    if (Object.keys(config).length === 0) {
      const records = parse(bytes, { delimiter: shared.fieldDelimiter, record_delimiter: lineDelimiter });
      const shown = rows.map((row) => row.map((cell) => cell ?? shared.nullFormat));
      assertRows(records.slice(1), shown);
    }
    return dirty.length > 0 ? 'dirty' : 'read';
  },
};
