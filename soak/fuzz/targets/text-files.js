// What is found out about a text file, and the dirty file. Each must give back the rows that were written.

import assert from 'node:assert/strict';
import iconv from 'iconv-lite';
import { DirtyFile } from '../../../src/engine/task/dirty-file.js';
import { BatchBuilder } from '../../../src/record/batch-builder.js';
import { Inference } from '../../../src/sdk/files/infer/inference.js';
import { TypedFiles } from '../../../src/sdk/files/infer/typed-files.js';
import { survey } from '../../../src/sdk/files/read/survey.js';
import { findCharset } from '../../../src/sdk/files/text/charset.js';
import { Footer } from '../../../src/sdk/files/text/footer.js';
import { toUtf8 } from '../../../src/sdk/files/text/transcode.js';
import { collect, memoryFiles } from '../../../test/unit/files/helpers.js';
import { mutate, mutateText } from '../mutate.js';
import { assertRows, exactNumber, orUndefined, utf8 } from '../oracle.js';
import { outcomeOf, readFile } from './files.js';

const ABILITIES = ['anyScale', 'anyFloat', 'anyInstant', 'anyJson'];

const isRealMoment = (text) =>
  orUndefined(() => new Date(`${text}Z`).toISOString())?.startsWith(text.slice(0, 19));

/** Whether a column of the type would give the text back, or the number in it. */
function holds({ type, float, precision, scale, temporal }, text, cell) {
  if (type === 'date') {
    const moment =
      { date: `${cell}T00:00:00`, time: `2000-01-01T${cell}` }[temporal] ?? cell.replace(' ', 'T');
    const isSame =
      cell === text.replace('T', ' ').replace(temporal === 'instant' ? /(Z|\+00(:?00)?)$/ : '', '');
    return isSame && isRealMoment(moment) && (cell.split('.')[1] ?? '').length <= scale;
  }
  if (cell !== text) return false;
  if (type === 'long') return String(BigInt.asIntN(64, BigInt(text))) === text;
  if (type === 'bool') return text === 'true' || text === 'false';
  if (type === 'string') return true;
  if (float)
    return [String(Number(text)), Number(text).toPrecision(17)].map(exactNumber).includes(exactNumber(text));
  const [, whole, fraction = ''] = /^-?(0|[1-9]\d*)(?:\.(\d+))?$/.exec(text) ?? [];
  return (
    whole !== undefined &&
    (!precision || (fraction.length <= scale && whole.replace(/^0/, '').length <= precision - scale))
  );
}

export const inference = {
  make(random) {
    const [scale, size] = [1 + random.below(20), random.pick([3, 15, 19, 30])];
    const moment = () => new Date(Number(random.integer(46))).toISOString();
    const makeValue = random.pick([
      () => String(random.integer(64) * random.pick([1n, 1n, 2n])),
      () => `${BigInt(random.digits(1, size))}.${random.digits(scale, scale)}`,
      () => String(random.pick([random.bytes(8).readDoubleLE(), Number(random.integer(40)) / 1000])),
      () => random.pick(['true', 'false']),
      () => moment().slice(0, random.pick([10, 10, 10, 19])),
      () => moment().slice(11, random.pick([19, 23])),
      () => moment().slice(0, random.pick([19, 23])),
      () => moment().replace('Z', random.pick(['Z', '+00:00'])),
    ]);
    const damaged = (text) =>
      mutateText(random, text, [...'0019.-+eE:TZ', '60', '24']).replace(/[^!#-+\--~]/g, '0');
    const texts = random.list(1, 5, () => (random.chance(0.15) ? damaged(makeValue()) : makeValue()) || '0');
    return { texts, abilities: ABILITIES.filter(() => random.chance(0.5)) };
  },
  async check({ texts, abilities }) {
    const content = Buffer.from(`id,value\n${texts.map((text) => `1,${text}\n`).join('')}`);
    const options = { column: 'auto', skipHeader: true, fieldDelimiter: ',' };
    const { texts: reader, files, context } = await memoryFiles({ 'in.csv': content }, options);
    const storage = {
      read: async function* (_, start, end) {
        yield content.subarray(start, end);
      },
    };
    const needs = { channels: 1, wantedTypes: () => ({ keeps: 'all', holds: abilities }) };
    const found = await survey(reader, files, context);
    const { plan, schemas } = await new Inference(storage, context, reader, found, needs).run(
      needs.wantedTypes(),
    );
    const { rows } = await collect(new TypedFiles(storage, context, plan), files[0]);
    const column = schemas[0][1];
    assert.equal(rows.length, texts.length);
    for (const [row, text] of texts.entries())
      if (text !== '\\N')
        assert(holds(column, text, rows[row][1]), `${column.inferred} does not give "${text}" back`);
    return column.type === 'string' ? 'refused' : 'read';
  },
};

export const detection = {
  make(random) {
    const delimiter = random.pick(',;\t|\x01');
    const cells = [
      () => random.digits(1, 4),
      () => `${random.digits(1, 3)},${random.digits(2, 2)}`,
      () => `a${random.text(4, [...'bc,;|\t"\n', ', ', ' d'])}z`,
    ];
    const columns = [cells[0], ...random.list(1, 4, () => random.pick(cells))];
    const names = columns.map(
      (_, index) => `${random.pick(['name', 'price, net', 'a|b'])} ${'vwxyz'[index]}`,
    );
    const rows = random.list(1, 30, () => columns.map((makeCell) => makeCell()));
    const quoted = (cell) =>
      cell.includes(delimiter) || /["\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
    const title = random.pick(['', '', 'Monthly report\n\n', '# Made at night\n']);
    return {
      names,
      rows,
      text: title + [names, ...rows].map((row) => `${row.map(quoted).join(delimiter)}\n`).join(''),
    };
  },
  async check({ names, rows, text }) {
    const result = await readFile(Buffer.from(text), { skipHeader: true }, { name: 'in.csv' });
    if (outcomeOf(result) !== 'read') return outcomeOf(result);
    assert.deepEqual(result.value.names, names);
    assertRows(result.value.rows, rows);
    return 'read';
  },
};

const CHARSETS = [
  'gbk',
  'gb18030',
  'big5',
  'shift_jis',
  'euc-kr',
  'euc-jp',
  'windows-1252',
  'utf-16le',
  'utf-16be',
].map(findCharset);

export const transcoding = {
  make(random) {
    const charset = random.below(CHARSETS.length);
    const pieces = [...'a,\n7é界日ｱ한€🚚𠮷\uFFFD', 'plain words', '界'.repeat(40)];
    const sound = iconv.encode(random.text(30, pieces), CHARSETS[charset].name);
    const start = iconv.encode('first line\n', CHARSETS[charset].name);
    const bytes = Buffer.concat([start, random.chance(0.5) ? mutate(random, sound) : sound]);
    return { charset, bytes, first: start.length, size: random.pick([1, 2, 3, 7, 64, 100]) };
  },
  async check({ charset, bytes, first, size }) {
    async function* chunks() {
      yield bytes.subarray(0, first);
      for (let at = first; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
    }
    const { name } = CHARSETS[charset];
    const parts = [];
    for await (const part of toUtf8(chunks(), CHARSETS[charset])) parts.push(Buffer.from(part));
    const found = orUndefined(() => utf8(Buffer.concat(parts)));
    // iconv-lite's tables are the product's, but here it gets the bytes in one piece.
    const whole = iconv.decode(bytes, name);
    const isValid = /^(utf|gb18030)/.test(name)
      ? orUndefined(() => new TextDecoder(name, { fatal: true }).decode(bytes)) !== undefined
      : !whole.includes('\uFFFD');
    if (isValid || !whole.includes('\uFFFD'))
      assert.equal(found, whole.isWellFormed() && (isValid || name === 'gb18030') ? whole : undefined);
    else assert.equal(found, undefined, 'bad bytes pass');
    return found === undefined ? 'dirty' : 'read';
  },
};

const CELLS = [
  [{ type: 'string' }, (random) => random.text()],
  [{ type: 'bytes' }, (random) => random.bytes(random.below(5))],
  [{ type: 'long' }, (random) => String(random.integer(64))],
  [{ type: 'double' }, (random) => random.pick([`${random.integer(64)}.50`, 'NaN', '-0', '1e-300'])],
  [{ type: 'bool' }, (random) => random.pick(['true', 'false'])],
  [
    { type: 'date', temporal: 'date' },
    (random) => random.pick(['2024-02-29', '0000-00-00', 'infinity', '0044-03-15 BC']),
  ],
  [{ type: 'date', temporal: 'time' }, (random) => random.pick(['01:02:03.400', '-838:59:59', '24:00:00'])],
  [
    { type: 'date', temporal: 'datetime' },
    (random) => random.pick(['2024-03-10 02:30:00.123456', '0000-00-00 00:00:00']),
  ],
  [{ type: 'date', temporal: 'instant' }, (random) => random.pick(['2024-11-03 08:30:00.5', '-infinity'])],
];

export const dirtyFile = {
  make(random) {
    const columns = random.list(1, 5, () => random.pick(CELLS));
    const builder = new BatchBuilder(columns.map(([column]) => ({ ...column, name: random.text(2) })));
    const rows = random.list(1, 4, () =>
      columns.map(([, makeCell]) => (random.chance(0.15) ? null : makeCell(random))),
    );
    for (const row of rows) builder.addRow(row);
    const batch = builder.finish();
    const file = new DirtyFile({ path: '', run: 'now' });
    const lines = rows.map((_, row) => file.lineFor('writer', 'a', batch, row, { reason: random.text() }));
    batch.memory.release();
    const isSound = random.chance(0.6);
    if (!isSound) lines.push(mutateText(random, lines.pop(), [...'{}[]",:\\', 'null', '"raw":"a",']));
    return { rows, isSound, text: lines.join('') };
  },
  async check({ rows, isSound, text }) {
    const result = await readFile(Buffer.from(text), { fileFormat: 'dirty' });
    const { value, error } = result;
    if (isSound) assertRows(value?.rows ?? assert.fail(error), rows);
    else if (value) {
      const entries = text
        .split(/[\r\n]/)
        .filter((line) => line.trim())
        .map((line) => JSON.parse(line));
      assert.equal(value.rows.length + value.dirty.length, entries.length);
      assertRows(value.rows.slice(0, rows.length - 1), rows.slice(0, -1));
    }
    return outcomeOf(result);
  },
};

export const footer = {
  make(random) {
    const lineBreak = random.pick(['\n', '\r\n', '\r', '|~']);
    const lines = random.list(0, 8, () => `${random.text(3, [...'a,é'])}z${lineBreak}`);
    const ending = random.pick(['', lineBreak, ` ${lineBreak}`]);
    return { lineBreak, lines, ending, count: 1 + random.below(3), size: 1 + random.below(9) };
  },
  async check({ lineBreak, lines, ending, count, size }) {
    const bytes = Buffer.from(lines.join('') + ending);
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
      bytes.subarray(index * size, (index + 1) * size),
    );
    const parts = [];
    for await (const part of new Footer(
      count,
      Buffer.from(lineBreak === '|~' ? lineBreak : ''),
      100,
    ).removeFrom(chunks))
      parts.push(part);
    assert.equal(Buffer.concat(parts).toString(), lines.slice(0, -count).join(''));
    return 'read';
  },
};
