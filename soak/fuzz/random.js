import { createHash } from 'node:crypto';
import { seeded } from '../../test/support/seeded.js';

const PIECES = [...'ab7 0,|\t"\'\n\r\\#Né界🚚\x01', '\r\n', 'null', 'a longer run of plain words'];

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

  /** A signed integer, as often small as large. */
  integer(bits) {
    return BigInt.asIntN(1 + this.below(bits), this.bytes(8).readBigInt64LE());
  }
}
