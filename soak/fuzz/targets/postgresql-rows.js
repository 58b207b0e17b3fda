import assert from 'node:assert/strict';
import { Connection } from '../../../plugins/postgresql/connection.js';
import { parseJdbcUrl } from '../../../plugins/postgresql/jdbc-url.js';
import { readQuery } from '../../../plugins/postgresql/reader/read-query.js';
import { bigEndian as be, join } from '../encodings.js';
import { mutate } from '../mutate.js';
import { orUndefined } from '../oracle.js';
import { checkQuery, endWith, LOG, LOGIN, QUERY, serveWith } from './wire.js';

const ESCAPES = { '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '\v': 'v' };
// The server never writes \0, but reads it so.
const UNESCAPED = { 0: '\0', ...Object.fromEntries(Object.entries(ESCAPES).map((pair) => pair.reverse())) };
const WORDS = ['\t', '\\', '\\N', '\\\\', '\\t', '\n', '0', '9', 'x', '+', '-', ':'];
const TEXT = 25;
const FACTS = { scale: '2', sample: '$1.50' };

const matched = (pattern, text) => pattern.exec(text) ?? assert.fail();

/** By the id of each type: how to make its text, and the cell for a text. An instant has no reference. */
const TYPES = {
  16: [(random) => random.pick(['t', 'f']), (text) => `${/[t1]/.test(matched(/^[tf01]$/, text)[0])}`],
  17: [
    (random) => `\\x${random.bytes(random.below(20)).toString('hex')}`,
    (text) => Buffer.from(matched(/^\\x((?:[\da-f]{2})*)$/i, text)[1], 'hex'),
  ],
  [TEXT]: [(_, text) => text, (text) => Buffer.from(text, 'latin1').toString()],
  1560: [
    (random) => random.pick(['00000101', '11111111']),
    (text) => `${BigInt(`0b${matched(/^[01]+$/, text)[0]}`)}`,
  ],
  1184: [
    (random) => random.pick(['2024-02-29 23:30:00.25+08', '0001-01-01 00:00:00+05:53:28 BC', 'infinity']),
  ],
};

const message = (code, ...parts) => join(code, be(join(parts).length + 4, 4), parts);
const READY = message('Z', 'I');
const done = (tag) => message('C', `${tag}\0`);

const description = (columns) =>
  message(
    'T',
    be(columns.length, 2),
    columns.map(([name, type]) => [
      `${name}\0`,
      be(0, 6),
      be(type, 4),
      be(0, 2),
      be(type === 1560 ? 8 : -1, 4),
      be(0, 2),
    ]),
  );

function converse(socket, { types, reply, pieceBytes }) {
  const answer = (code, text) => {
    if (code === 'Q' && text.includes('COPY')) return endWith(socket, reply, pieceBytes);
    if (code === 'S')
      socket.write(join(message('1'), description(types.map((type, index) => [`c${index}`, type])), READY));
    if (code === 'Q') {
      const cells = Object.values(FACTS).map((value) => [be(value.length, 4), value]);
      const columns = description(Object.keys(FACTS).map((name) => [name, TEXT]));
      socket.write(join(columns, message('D', be(cells.length, 2), cells), done('SELECT 1'), READY));
    }
  };
  socket.once('data', () => {
    socket.write(join(message('R', be(0, 4)), READY));
    let unread = Buffer.of();
    socket.on('data', (chunk) => {
      unread = join(unread, chunk);
      for (let end; unread.length >= 5 && unread.length >= (end = 1 + unread.readUInt32BE(1));) {
        answer(unread.toString('latin1', 0, 1), unread.toString('utf8', 5, end));
        unread = unread.subarray(end);
      }
    });
  });
}

export function make(random) {
  const shape = random.shape();
  const types = random.list(shape.width, shape.width, () =>
    Number(random.pick([TEXT, TEXT, ...Object.keys(TYPES)])),
  );
  const cell = (text, column) =>
    text === null
      ? '\\N'
      : TYPES[types[column]][0](random, text).replace(/[\\\b\f\n\r\t\v]/g, (sign) => `\\${ESCAPES[sign]}`);
  const lines = random.table(shape, cell).map((cells) => Buffer.from(`${cells.join('\t')}\n`));
  const [layer, place] = [random.pick(['none', 'row', 'row', 'row', 'stream']), random.below(lines.length)];
  if (layer === 'row') lines[place] = mutate(random, lines[place], WORDS);
  const rows = join(lines.map((line) => message('d', line)));
  const reply = join(
    message('H', '\0', be(types.length, 2), Buffer.alloc(types.length * 2)),
    layer === 'stream' ? mutate(random, rows) : rows,
    [message('c'), done(`COPY ${lines.length}`), done('COMMIT'), READY],
  );
  return { types, lines, layer, reply, pieceBytes: random.pieceOf(reply, [37, 200, 1 << 16]) };
}

function readLine(line, types) {
  const [, body] = matched(/^(.*)\n$/s, line.toString('latin1'));
  const fields = [''];
  for (const [piece] of body.matchAll(/\\.?|./gs))
    if (piece === '\t') fields.push('');
    else fields.push(fields.pop() + (piece === '\\' ? assert.fail() : piece));
  assert.equal(fields.length, types.length);
  const unescaped = (field) => field.replace(/\\(.)/gs, (_, sign) => UNESCAPED[sign] ?? sign);
  return fields.map((field, column) =>
    field === '\\N' ? null : TYPES[types[column]][1]?.(unescaped(field)),
  );
}

export async function check(input) {
  const { types, lines, layer } = input;
  const port = await serveWith((socket) => converse(socket, input));
  const [endpoint] = parseJdbcUrl(`jdbc:postgresql://127.0.0.1:${port}/?sslmode=disable`, LOGIN, LOG);
  const connection = new Connection(endpoint, [], 'rows');
  const rows = orUndefined(() => lines.map((line) => readLine(line, types)));
  const shown = (cell, column) => (cell === null || TYPES[types[column]][1] ? cell : undefined);
  return checkQuery(
    connection,
    (task) => readQuery(connection, QUERY, task),
    layer === 'stream' ? undefined : { rows, isSound: layer === 'none' },
    (found) => found.map((row) => row.map(shown)),
  );
}
