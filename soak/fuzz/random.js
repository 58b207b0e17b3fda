import { createHash } from 'node:crypto';
import { edgeShapes } from '../../test/support/capacities.js';
import { seeded } from '../../test/support/seeded.js';
import { drawShape, textOf, textsOf } from '../../test/support/shapes.js';

const PIECES = [...'ab7 0,|\t"\'\n\r\\#Né界🚚\x01', '\r\n', 'null', 'a longer run of plain words'];

const LARGE = { mostCells: 40_000, mostBytes: 1 << 19 };
const LARGE_SHARE = 0.02;
const SOURCES = ['src/sdk/files', 'plugins/formats', 'src/kernel', 'src/sdk/sql/network'];
const EDGES = edgeShapes([...SOURCES, 'src/record/batch-memory.ts'], LARGE);

export class Random {
  constructor(name) {
    this.next = seeded(1 + (createHash('sha1').update(name).digest().readUInt32LE() >>> 2));
  }

  below(limit) {
    return Math.floor(this.next() * limit);
  }

  chance(share) {
    return this.next() < share;
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  /** From `least` to `most` items. */
  list(least, most, make) {
    return Array.from({ length: least + this.below(most - least + 1) }, (_, index) => make(index));
  }

  bytes(length) {
    return Buffer.from(Array.from({ length }, () => this.below(256)));
  }

  text(mostPieces = 6, pieces = PIECES) {
    return this.list(0, mostPieces, () => this.pick(pieces)).join('');
  }

  digits(least, most) {
    return this.list(least, most, () => this.pick('0001234567899')).join('');
  }

  /** Mostly a small one, in which damage is near every other part and many inputs are cheap. */
  shape(alphabets) {
    if (!this.chance(LARGE_SHARE))
      return {
        width: 1 + this.below(this.pick([4, 9])),
        rowCount: 1 + this.below(this.pick([3, 12, 60])),
        nullShare: 0.15,
      };
    return this.largeShape(alphabets);
  }

  largeShape(alphabets) {
    return {
      ...(this.chance(0.3) ? this.pick(EDGES) : drawShape(this.next, { ...LARGE, alphabets })),
      isLarge: true,
    };
  }

  /** The rows of a shape. `makeCell` gets a text or null, and its column. The last columns are the constant ones. */
  table(shape, makeCell = (text) => text) {
    const { width, rowCount, constants = 0, constantBytes, nullShare, sizes = [], alphabet, isLarge } = shape;
    const text = isLarge
      ? textsOf(this.next, shape)
      : () => (this.chance(nullShare) ? null : this.text(this.pick([2, 6, 20])));
    const varying = width - constants;
    const last = this.list(constants, constants, (index) =>
      makeCell(textOf(this.next, 'letters', constantBytes), varying + index),
    );
    return this.list(rowCount, rowCount, (row) => {
      const textAt = (column) =>
        column === 0 && row < sizes.length ? textOf(this.next, alphabet, sizes[row]) : text();
      return [...this.list(varying, varying, (column) => makeCell(textAt(column), column)), ...last];
    });
  }

  /** The size of the pieces in which bytes come. Tiny ones would make a large input slow. */
  pieceOf(bytes, sizes) {
    return this.pick(sizes) * Math.ceil((bytes.length + 1) / 4000);
  }

  /** A signed integer, as often small as large. */
  integer(bits) {
    return BigInt.asIntN(1 + this.below(bits), this.bytes(8).readBigInt64LE());
  }
}
