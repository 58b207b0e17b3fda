// The types that Kafka's requests and responses are made of.

import { DataxError } from 'datax-ts/plugin';

/** Says that bytes from a broker do not have the form that the protocol gives them. */
export function malformed(what: string): DataxError {
  return new DataxError('IO', `the broker has sent ${what}`);
}

/** A response as it is read. In the `flexible` form, lengths are varints and each struct ends with tagged fields. */
export class Input {
  private at = 0;

  constructor(
    private readonly bytes: Buffer,
    readonly isFlexible: boolean,
  ) {}

  take(length: number): Buffer {
    return this.bytes.subarray(this.skip(length), this.at);
  }

  /** It makes no object, since a topic's metadata has many numbers for each partition. */
  integer(width: number): number {
    return this.bytes.readIntBE(this.skip(width), width);
  }

  varint(): number {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.bytes[this.skip(1)];
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80) return value;
    }
    throw malformed('a length that does not end');
  }

  /** Negative for null. */
  length(width: number): number {
    return this.isFlexible ? this.varint() - 1 : this.integer(width);
  }

  skipTags(): void {
    for (let left = this.isFlexible ? this.varint() : 0; left > 0; left--) {
      this.varint();
      this.skip(this.varint());
    }
  }

  /** Gives where the skipped bytes start. */
  private skip(length: number): number {
    if (length > this.bytes.length - this.at) throw malformed('an answer that is cut short');
    this.at += length;
    return this.at - length;
  }
}

/** A request as it is written. Record batches stay pieces of their own, so they are not copied. */
export class Output {
  readonly pieces: Buffer[] = [];

  constructor(readonly isFlexible: boolean) {}

  integer(value: number, width: number): void {
    const bytes = Buffer.allocUnsafe(width);
    bytes.writeIntBE(value, 0, width);
    this.pieces.push(bytes);
  }

  length(length: number, width: number): void {
    if (!this.isFlexible) return this.integer(length, width);
    let rest = length + 1;
    for (; rest > 0x7f; rest >>>= 7) this.pieces.push(Buffer.of((rest & 0x7f) | 0x80));
    this.pieces.push(Buffer.of(rest));
  }

  noTags(): void {
    if (this.isFlexible) this.integer(0, 1);
  }
}

export interface Type<Value> {
  read(input: Input): Value;
  write(output: Output, value: Value): void;
}

export type ValueOf<T> = T extends Type<infer Value> ? Value : never;

function integer(width: number): Type<number> {
  return {
    read: (input) => input.integer(width),
    write: (output, value) => output.integer(value, width),
  };
}

export const int8 = integer(1);
export const int16 = integer(2);
export const int32 = integer(4);

/** Offsets, times and producers' ids all lie far below 2^53. */
export const int64: Type<number> = {
  read: (input) => Number(input.take(8).readBigInt64BE()),
  write(output, value) {
    const bytes = Buffer.allocUnsafe(8);
    bytes.writeBigInt64BE(BigInt(value));
    output.pieces.push(bytes);
  },
};

/** In the form in which Kafka's tools print it. An empty text stands for none. */
export const uuid: Type<string> = {
  read: (input) => input.take(16).toString('base64url'),
  write: (output, value) => void output.pieces.push(Buffer.concat([Buffer.from(value, 'base64url')], 16)),
};

/** Null is read as empty. */
export const bytes: Type<Buffer> = {
  read: (input) => input.take(Math.max(0, input.length(4))),
  write(output, value) {
    output.length(value.length, 4);
    output.pieces.push(value);
  },
};

/** An empty text stands for null, both ways. */
export const string: Type<string> = {
  read: (input) => input.take(Math.max(0, input.length(2))).toString(),
  write(output, value) {
    const text = Buffer.from(value);
    output.length(text.length || -1, 2);
    output.pieces.push(text);
  },
};

/** Null is read as empty. */
export function array<Item>(item: Type<Item>): Type<Item[]> {
  return {
    read(input) {
      const items = [];
      for (let left = input.length(4); left > 0; left--) items.push(item.read(input));
      return items;
    },
    write(output, items) {
      output.length(items.length, 4);
      for (const one of items) item.write(output, one);
    },
  };
}

export function struct<Value extends object>(fields: {
  [Name in keyof Value]: Type<Value[Name]>;
}): Type<Value> {
  const names = Object.keys(fields) as (keyof Value)[];
  return {
    read(input) {
      const value = {} as Value;
      for (const name of names) value[name] = fields[name].read(input);
      input.skipTags();
      return value;
    },
    write(output, value) {
      for (const name of names) fields[name].write(output, value[name]);
      output.noTags();
    },
  };
}
