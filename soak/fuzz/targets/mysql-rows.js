import assert from 'node:assert/strict';
import { Connection } from '../../../plugins/mysql/connection.js';
import { parseJdbcUrl } from '../../../plugins/mysql/jdbc-url.js';
import { readQuery } from '../../../plugins/mysql/reader/read-query.js';
import { join, littleEndian as le } from '../encodings.js';
import { mutate } from '../mutate.js';
import { Cursor, orUndefined } from '../oracle.js';
import { checkQuery, endWith, LOG, LOGIN, QUERY, serveWith } from './wire.js';

const [QUIT, RUN, PREPARE, EXECUTE] = [0x01, 0x03, 0x16, 0x17];
const [NULL, BINARY_CHARSET] = [0xfb, 63];
const LENGTH_SIZES = { 0xfc: 2, 0xfd: 3, 0xfe: 8 };
const OK = join(le(0, 3), le(2, 2), le(0, 2));
const EOF = join(le(0xfe, 3), le(2, 2));
const GREETING = join(
  ['\x0a8.4.0\0', le(1, 4), 'saltsalt\0', le(0xa20f, 2), le(45, 1), le(2, 2), le(0xa, 2), le(21, 1)],
  [Buffer.alloc(10), 'saltsaltsalt\0mysql_native_password\0'],
);
/** The answer to every other query. With another id than the greeting's, the client sends no KILL. */
const FACTS = { charset: 'utf8mb4', version: '8.4.0', mode: '', zone: '+00:00', packet: '1000000' };

const count = (number) =>
  number < NULL
    ? le(number, 1)
    : number < 1 << 16
      ? join(le(0xfc, 1), le(number, 2))
      : join(le(0xfd, 1), le(number, 3));
const sized = (content) => join(count(Buffer.byteLength(content)), content);

function readSized(input) {
  const first = input.byte();
  if (first < NULL) return input.take(first);
  return input.take(join(input.take(LENGTH_SIZES[first]), Buffer.alloc(8)).readBigUInt64LE());
}

function readTemporal(input, lengths) {
  const length = input.byte();
  assert(lengths.includes(length));
  return join(input.take(length), Buffer.alloc(12));
}

const pad = (number, width = 2) => String(number).padStart(width, '0');
const day = (bytes) => `${pad(bytes.readUInt16LE(), 4)}-${pad(bytes[2])}-${pad(bytes[3])}`;

function clock(bytes, at, days = 0) {
  const micros = bytes.readUInt32LE(at + 3);
  assert(micros < 1e6);
  return `${pad(days * 24 + bytes[at])}:${pad(bytes[at + 1])}:${pad(bytes[at + 2])}.${pad(micros, 6)}`;
}

const someClock = (random) => join(Buffer.of(23, 59, random.below(60)), le(random.below(1e6), 4));
const cutTo = (random, lengths, ...parts) => sized(join(parts).subarray(0, random.pick(lengths)));

/** By the number of each type: how to make a value in the binary protocol, and how to read one. */
const TYPES = {
  1: [(random) => random.bytes(1), (input) => `${input.take(1).readInt8()}`],
  3: [(random) => le(random.integer(32), 4), (input) => `${input.take(4).readInt32LE()}`],
  4: [(random) => le(random.integer(32), 4), (input) => input.take(4).readFloatLE()],
  5: [(random) => le(random.integer(64), 8), (input) => input.take(8).readDoubleLE()],
  8: [(random) => le(random.integer(64), 8), (input) => `${input.take(8).readBigInt64LE()}`],
  10: [
    (random) => cutTo(random, [0, 4], le(2024, 2), '\x02\x1d'),
    (input) => day(readTemporal(input, [0, 4, 7, 11])),
  ],
  11: [
    (random) => cutTo(random, [0, 8, 12], le(random.below(2), 1), le(random.below(34), 4), someClock(random)),
    (input) => {
      const bytes = readTemporal(input, [0, 8, 12]);
      return (bytes[0] ? '-' : '') + clock(bytes, 5, bytes.readUInt32LE(1));
    },
  ],
  12: [
    (random) => cutTo(random, [0, 4, 7, 11], le(random.below(1e4), 2), '\x0c\x1f', someClock(random)),
    (input) => {
      const bytes = readTemporal(input, [0, 4, 7, 11]);
      return `${day(bytes)} ${clock(bytes, 4)}`;
    },
  ],
  252: [
    (random, text) => sized(random.chance(0.01) ? random.bytes(random.pick([250, 251, 300])) : text),
    readSized,
  ],
};
const [FLOAT, DOUBLE, BLOB] = [4, 5, 252];

const definition = (name, type, charset = BINARY_CHARSET) =>
  join(
    ['def', '', '', '', name, ''].map(sized),
    le(12, 1),
    le(charset, 2),
    le(99, 4),
    le(type, 1),
    le(0, 2),
    // A float's decimals say that it has no fixed number of them.
    le(type === FLOAT || type === DOUBLE ? 31 : 6, 3),
  );

const packets = (payloads, first = 1) =>
  join(payloads.map((payload, index) => [le(payload.length, 3), le(first + index, 1), payload]));

const resultSet = (definitions, rows) =>
  packets([count(definitions.length), ...definitions, EOF, ...rows, EOF]);

const definitionsOf = (types) => types.map((type, index) => definition(`c${index}`, type));

function converse(socket, { types, reply, pieceBytes }) {
  socket.write(packets([GREETING], 0));
  let unread = Buffer.of();
  const answer = (sequence, [command], text) => {
    if (sequence > 0) socket.write(packets([OK], sequence + 1));
    else if (command === EXECUTE || (command === RUN && text === QUERY)) endWith(socket, reply, pieceBytes);
    else if (command === PREPARE)
      socket.write(packets([join('\0', le(1, 4), le(types.length, 7)), ...definitionsOf(types), EOF]));
    else if (command === RUN) {
      const definitions = Object.keys(FACTS).map((name) => definition(name, 253, 45));
      socket.write(resultSet(definitions, [join(Object.values(FACTS).map(sized))]));
    } else if (command === QUIT) socket.end();
  };
  socket.on('data', (chunk) => {
    unread = join(unread, chunk);
    for (let end; unread.length >= 4 && unread.length >= (end = 4 + unread.readUIntLE(0, 3));) {
      if (!socket.writableEnded) answer(unread[3], unread.subarray(4), unread.toString('utf8', 5, end));
      unread = unread.subarray(end);
    }
  });
}

function target({ typeOf, makeRow, readRow }) {
  return {
    make(random) {
      const shape = random.shape();
      const types = random.list(shape.width, shape.width, (column) => typeOf(random, column));
      const layer = random.pick(['none', 'row', 'row', 'row', 'stream']);
      const rows = random
        .table(shape, (text, column) => (text === null ? null : TYPES[types[column]][0](random, text)))
        .map(makeRow);
      const place = random.below(rows.length);
      if (layer === 'row') rows[place] = mutate(random, rows[place]);
      const whole = resultSet(definitionsOf(types), rows);
      const head = resultSet(definitionsOf(types), []).length - 4 - EOF.length;
      const reply =
        layer === 'stream' ? join(whole.subarray(0, head), mutate(random, whole.subarray(head))) : whole;
      return { types, rows, layer, reply, pieceBytes: random.pieceOf(reply, [37, 200, 1 << 16]) };
    },

    async check(input) {
      const { types, rows, layer } = input;
      const port = await serveWith((socket) => converse(socket, input));
      const [endpoint] = parseJdbcUrl(`jdbc:mysql://127.0.0.1:${port}/`, LOGIN, LOG);
      const connection = new Connection(endpoint, { statements: [], log: LOG });
      // Such a packet is the end of the rows.
      const isKnown = layer !== 'stream' && !rows.some((row) => row[0] === 0xfe && row.length === EOF.length);
      const expected = orUndefined(() => rows.map((row) => readRow(new Cursor(row), types)));
      const parsers = { [FLOAT]: (cell) => Math.fround(cell), [DOUBLE]: Number };
      const shown = (cell, column) => (cell === null ? null : (parsers[types[column]]?.(cell) ?? cell));
      return checkQuery(
        connection,
        (task) => readQuery(connection, QUERY, { task, log: LOG }),
        isKnown ? { rows: expected, isSound: layer === 'none' } : undefined,
        (found) => found.map((row) => row.map(shown)),
      );
    },
  };
}

export const text = target({
  typeOf: () => BLOB,
  makeRow: (cells) => join(cells.map((cell) => cell ?? le(NULL, 1))),
  readRow: (input, types) =>
    input.end(types.map(() => (input.rest[0] === NULL ? (input.byte(), null) : readSized(input)))),
});

/** The input for `text` that sends these packets as the rows of one column. */
export function textRows(rows) {
  return {
    types: [BLOB],
    rows,
    layer: 'row',
    reply: resultSet(definitionsOf([BLOB]), rows),
    pieceBytes: 200,
  };
}

const bitmapBytes = (types) => (types.length + 9) >> 3;
const bitOf = (column) => 1 << ((column + 2) & 7);

/** A FLOAT column makes the reader choose this protocol. */
export const binary = target({
  typeOf: (random, column) => (column === 0 ? FLOAT : Number(random.pick(Object.keys(TYPES)))),
  makeRow(cells) {
    const nulls = Buffer.alloc(bitmapBytes(cells));
    for (const [column, cell] of cells.entries()) if (!cell) nulls[(column + 2) >> 3] |= bitOf(column);
    return join('\0', nulls, cells.filter(Boolean));
  },
  readRow(input, types) {
    input.byte();
    const nulls = input.take(bitmapBytes(types));
    return input.end(
      types.map((type, column) => (nulls[(column + 2) >> 3] & bitOf(column) ? null : TYPES[type][1](input))),
    );
  },
});
