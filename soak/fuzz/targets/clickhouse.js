// Rows, nested values and types, made as the server prints them.

import assert from 'node:assert/strict';
import { parseValue, toJson } from '../../../plugins/clickhouse/nested.js';
import { parseType } from '../../../plugins/clickhouse/types.js';
import { MarkedLineDecoder } from '../../../src/sdk/sql/network/text-decoders.js';
import { mutate, mutateText } from '../mutate.js';
import { orUndefined, unlessBad } from '../oracle.js';

const ESCAPES = { '\0': '0', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '\\': '\\', "'": "'" };
const PIECES = [...Object.keys(ESCAPES), ...'aN ,:()[]{}"`~|é\u2028', 'NULL', '--', '/*', ' = 1'];
const escape = (text) => [...text].map((sign) => (ESCAPES[sign] ? `\\${ESCAPES[sign]}` : sign)).join('');
const lineOf = (row) => `${row.map((cell) => (cell === null ? '\\N' : escape(cell))).join('\t')}\t~|\n`;

export const lines = {
  make(random) {
    const rows = random.table(random.shape(), (text) =>
      text && random.chance(0.3) ? random.text(5, PIECES) : text,
    );
    const sound = Buffer.from(rows.map(lineOf).join(''));
    const words = [...'\t\n\\N', '\t~|\n', 'Code: 241. DB::Exception\n'];
    return { rows, bytes: random.chance(0.5) ? mutate(random, sound, words) : sound };
  },
  check({ rows, bytes }) {
    const decoder = new MarkedLineDecoder(rows[0].map(() => ({ name: 'a', type: 'bytes' })));
    const found = [];
    const keep = (batch) => {
      for (const row of batch.rows()) found.push(row.map((cell) => cell && Buffer.from(cell).toString()));
      batch.memory.release();
    };
    const end = bytes.lastIndexOf('\n') + 1;
    let at = 0;
    for (let before; at < end && at !== before; keep(decoder.take()))
      [before, at] = [at, decoder.addMessages(bytes.subarray(0, end), at)];
    keep(decoder.takeLast());

    const taken = bytes.toString('utf8', 0, at).match(/[^\n]*\n/g) ?? [];
    const known = new Map(rows.map((row) => [lineOf(row), row]));
    assert.equal(found.length, taken.length, 'rows are lost or made up');
    for (const [index, line] of taken.entries()) {
      assert(line.endsWith('\t~|\n'), 'a line without the mark is a row');
      if (!line.includes('\\\t')) assert.equal(line.split('\t').length, rows[0].length + 1);
      if (known.has(line) && !line.includes('\uFFFD')) assert.deepEqual(found[index], known.get(line));
    }
    if (at === bytes.length) return 'read';
    assert(!known.has(/[^\n]*\n?/.exec(bytes.toString('utf8', at))[0]), 'a sound line is refused');
    return 'refused';
  },
};

/** A type's declaration, and a maker of pairs of a value as the server prints it and as JSON. */
function drawType(random, depth) {
  const text = (value) => [`'${escape(value)}'`, value];
  const word = random.text(4, PIECES);
  const scalars = [
    ['String', () => text(random.chance(0.0005) ? 'x'.repeat(12 << 20) : random.text(5, PIECES))],
    ['LowCardinality(Nullable(String))', () => random.pick([['NULL', null], text(word)])],
    [`Enum8('${escape(word)}' = -1, 'other' = 2)`, () => text(word)],
    [
      'Float64',
      () =>
        random.pick([
          ['-1.5e-7', -1.5e-7],
          ['-inf', '-Infinity'],
        ]),
    ],
    ['Decimal(9, 2)', () => ['0.25', 0.25]],
    ["DateTime64(3, 'UTC')", () => ["'2024-02-29 01:02:03.400'", '2024-02-29 01:02:03.400Z']],
  ];
  if (depth === 0) return random.pick(scalars);
  const [[one, makeOne], [two, makeTwo]] = random.list(2, 2, () => drawType(random, random.below(depth)));
  const join = (pairs, open, close, collect) => [
    open + pairs.map(([printed]) => printed) + close,
    collect(pairs.map(([, value]) => value)),
  ];
  const name = `n${word}`;
  return random.pick([
    [`Array(${one})`, () => join(random.list(0, 3, makeOne), '[', ']', Array.from)],
    [
      `Map(String, ${one})`,
      () => join([makeOne()], `{${text(word)[0]}:`, '}', ([value]) => ({ [word]: value })),
    ],
    [`Tuple(${one}, ${two})`, () => join([makeOne(), makeTwo()], '(', ')', Array.from)],
    [
      `Tuple(\n    a ${one},\n    \`${escape(name).replaceAll('`', '\\`')}\` ${two})`,
      () => join([makeOne(), makeTwo()], '(', ')', ([a, other]) => ({ a, [name]: other })),
    ],
  ]);
}

export const nested = {
  make(random) {
    const [declared, makeValue] = drawType(random, 1 + random.below(3));
    const [printed, value] = makeValue();
    const words = [...PIECES, '\\x41', '\\u00e9', '\\a', "\\'".repeat(50_000), '['.repeat(50_000)];
    const quoted = `'${mutateText(random, escape(random.text(3, PIECES)), words)}'`;
    const json = mutateText(random, JSON.stringify(random.list(1, 3, () => random.text(3, PIECES))), words);
    return { declared, printed, value, quoted, json };
  },
  check({ declared, printed, value, quoted, json }) {
    assert.deepEqual(JSON.parse(toJson(parseValue(printed), parseType(declared, 'UTC'))), value);

    // A text from elsewhere may have escapes that the server never prints.
    const text = unlessBad(() => parseValue(quoted));
    const respelled = quoted
      .trim()
      .replace(/\\(.)|[^\\]/gsu, (all, sign) =>
        sign && '"`'.includes(sign) ? sign : sign || all === "'" ? all : escape(all),
      );
    if (text !== undefined) assert.equal(`'${escape(text)}'`, respelled);

    const [found, expected] = [unlessBad(() => parseValue(json)), orUndefined(() => JSON.parse(json))];
    if (found === undefined) return 'dirty';
    if (Array.isArray(expected) && expected.every((item) => typeof item === 'string'))
      assert.deepEqual(found, expected);
    return 'read';
  },
};
