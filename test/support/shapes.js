// Tables of every shape, for the property tests, the fuzzer and the soak. A shape is plain data:
//   width, rowCount   The columns, of which `constants` have one value of `constantBytes` in every row.
//   cellBytes         The longest text. With `isEven`, every text is that long.
//   sizes             If given, the exact size of the first cell in each of the first rows.
//   nullShare         How sparse the other cells are.
//   alphabet          What texts are made of. With `isTyped`, some columns are numbers, times or bytes.

import { diceFor } from './dice.js';

export const MOST_COLUMNS = 2000;

const ALPHABETS = {
  digits: [...'0123456789'],
  letters: [...'abcdefghijkmopqrstuvwxyz'],
  foreign: [...'abcé界🚚'],
  awkward: [...'ab7 ,|\t"\'\n\r\\#é界🚚\x01', '\r\n', 'a longer run of plain words'],
  // Every encoder takes the most room for some of these.
  escapes: [...'"\'\\\n\t\x01'],
};
/** Those that a file without quoting can hold. */
export const PLAIN_ALPHABETS = ['digits', 'letters', 'foreign'];

// Primes, so that no repetition falls in step with a buffer.
const DISTINCT_VALUES = 101;
const PERIOD_PIECES = 61;

/** From 1 to `most`, with each order of magnitude as likely as another. */
const anyScale = (next, most) => Math.floor((Math.max(most, 1) + 1) ** next());

/** `next` gives numbers from 0 up to 1. The table stays within the limits, unless one row alone is over them. */
export function drawShape(next, { mostColumns = MOST_COLUMNS, mostCells, mostBytes, alphabets }) {
  const pick = (choices) => choices[Math.floor(next() * choices.length)];
  const width = anyScale(next, Math.min(mostColumns, mostCells));
  const constants = next() < 0.4 ? Math.min(width - 1, anyScale(next, width)) : 0;
  // Buffers fill up only in a table near the limits, and fill with cells only if those are short.
  const share = () => (next() < 0.6 ? 0.5 + next() / 2 : next() ** 3);
  const rowCount = Math.ceil((mostCells * share()) / width);
  const room = (columns) => Math.max(1, Math.floor(mostBytes / rowCount / Math.max(columns, 1)));
  const size = (most) => pick([Math.min(most, pick([1, 2, 4])), anyScale(next, most), most]);
  return {
    width,
    rowCount,
    constants,
    constantBytes: Math.min(size(room(constants)), 4096),
    cellBytes: size(room(width)),
    isEven: next() < 0.25,
    nullShare: pick([0, 0, 0, 0, 0.01, 0.1, 0.1, 0.5, 0.99, 1]),
    alphabet: pick(alphabets ?? Object.keys(ALPHABETS)),
    isTyped: next() < 0.4,
  };
}

/** Cuts a shape down to what InnoDB and PostgreSQL can hold: a row of 8 kB, in which a text takes up to 40 bytes. */
export function inOnePage(shape, mostColumns) {
  if (shape.width <= 150) return shape;
  const width = Math.min(shape.width, mostColumns);
  const most = Math.floor(7000 / width) - 3;
  return {
    ...shape,
    width,
    cellBytes: Math.min(shape.cellBytes, most),
    constants: Math.min(shape.constants ?? 0, width - 1),
    constantBytes: Math.min(shape.constantBytes ?? 0, most),
    isTyped: shape.isTyped && width <= 400,
  };
}

/** A text of exactly so many bytes. */
export function textOf(next, alphabet, bytes) {
  const pieces = ALPHABETS[alphabet];
  let [text, size] = ['', 0];
  for (let count = 1; size < bytes; count++) {
    const piece = pieces[Math.floor(next() * pieces.length)];
    const fitting = size + Buffer.byteLength(piece) <= bytes ? piece : 'z';
    [text, size] = [text + fitting, size + Buffer.byteLength(fitting)];
    const times = count === PERIOD_PIECES ? Math.floor(bytes / size) : 1;
    [text, size] = [text.repeat(times), size * times];
  }
  return text;
}

/** Gives the texts of a shape, or null, one by one. */
export function textsOf(next, { cellBytes, isEven, nullShare = 0, alphabet }) {
  return () => {
    if (next() < nullShare) return null;
    return textOf(next, alphabet, isEven ? cellBytes : Math.floor(next() * (cellBytes + 1)));
  };
}

const VALUES = {
  long: (dice) => dice.pick('0', '-9223372036854775808', '9223372036854775807', String(dice.int(-999, 1e9))),
  datetime: (dice) => new Date(dice.int(0, 4e9) * 1000).toISOString().slice(0, 19).replace('T', ' '),
};

/** `columns` have a name, a type and perhaps a constant `value`. A cell is null or its text, and bytes are in base64. */
export function tableOf(shape) {
  const { width, rowCount, constants = 0, constantBytes, nullShare = 0, sizes = [], alphabet } = shape;
  const dice = diceFor(JSON.stringify(shape));
  const text = textsOf(dice.next, { ...shape, nullShare: 0 });
  const makers = { ...VALUES, string: text, bytes: () => Buffer.from(text()).reverse().toString('base64') };
  const pools = Object.fromEntries(Object.keys(makers).map((type) => [type, []]));
  const columns = Array.from({ length: width }, (_, index) => ({
    name: `c${index}`,
    type: shape.isTyped && index > 0 ? dice.pick(...Object.keys(makers)) : 'string',
  }));
  for (let left = constants, index = width - 1; left > 0; index--) {
    if (!dice.chance(left / index)) continue;
    Object.assign(columns[index], { type: 'string', value: textOf(dice.next, 'letters', constantBytes) });
    left--;
  }
  const cellOf = ({ type, value }) =>
    value ??
    (dice.chance(nullShare) ? null : (pools[type][dice.int(0, DISTINCT_VALUES - 1)] ??= makers[type](dice)));
  const rows = Array.from({ length: rowCount }, () => columns.map(cellOf));
  for (const [row, size] of sizes.entries()) rows[row][0] = textOf(dice.next, alphabet, size);
  return { columns, rows };
}

/** The table that a file holds, where its job adds the constants. */
export function withoutConstants({ columns, rows }) {
  const isStored = (_, index) => columns[index].value === undefined;
  return { columns: columns.filter(isStored), rows: rows.map((row) => row.filter(isStored)) };
}

export function describeShape(shape) {
  const { width, rowCount, cellBytes, isEven, sizes, constants, constantBytes, nullShare } = shape;
  return [
    `${width} × ${rowCount} ${shape.isTyped ? 'typed cells' : 'cells'}`,
    `${isEven ? '' : 'up to '}${cellBytes} bytes of ${shape.alphabet}`,
    sizes && `first ${sizes.length > 1 ? `${sizes[0]} to ` : ''}${sizes.at(-1)}`,
    constants && `${constants} constants of ${constantBytes}`,
    nullShare && `${nullShare * 100}% NULL`,
  ]
    .filter(Boolean)
    .join(', ');
}
