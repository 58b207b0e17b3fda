import type { BlockCodec } from 'datax-ts/files';
import { Input, type FileInput } from '../common/records/input.js';
import type { Header } from './header.js';
import { LONGEST_VLONG, readVint } from './writables.js';

/** It stands where a record's length is due, before a sync marker. */
const SYNC_ESCAPE = -1;
const LENGTHS_BYTES = 8;
// A file without blocks can be read from any record, so those in about this many bytes serve as one.
const RUN_BYTES = 1 << 16;

/** A record, still serialized. */
export interface Pair {
  key: Input;
  value: Input;
}

interface Pairs {
  count: number;
  next: () => Pair | Promise<Pair>;
  isUsedUp: () => boolean;
}

export function readPairs(input: FileInput, header: Header, limit: number): Promise<Pairs> {
  const { codec, hasBlocks, marker } = header;
  return codec && hasBlocks ? readBlock(input, marker, codec, limit) : readRun(input, header, limit);
}

async function readRun(input: FileInput, { codec, marker }: Header, limit: number): Promise<Pairs> {
  const pairs: Pair[] = [];
  const end = Math.min(input.offset + RUN_BYTES, input.file.size);
  // Waiting for each record would cost more than reading it.
  while (input.offset < end) {
    if (input.ahead.left < LENGTHS_BYTES) await input.load(LENGTHS_BYTES);
    const length = input.ahead.int32();
    if (length === SYNC_ESCAPE) {
      await input.passSync(marker);
      continue;
    }
    const keyLength = input.ahead.int32();
    input.check(length);
    if (input.ahead.left < length) await input.load(length);
    const value = input.ahead.part(length);
    pairs.push({ key: value.part(keyLength), value });
  }
  let next = 0;
  const unpacked = async ({ key, value }: Pair, unpack: BlockCodec): Promise<Pair> => ({
    key,
    value: new Input(await unpack(value.take(value.left), limit)),
  });
  return {
    count: pairs.length,
    next: () => (codec ? unpacked(pairs[next++], codec) : pairs[next++]),
    isUsedUp: () => true,
  };
}

async function readBlock(input: FileInput, marker: Buffer, codec: BlockCodec, limit: number): Promise<Pairs> {
  if ((await input.load(4)).int32() !== SYNC_ESCAPE)
    throw new Error('a block does not start with a sync marker');
  await input.passSync(marker);
  const size = async (): Promise<number> => readVint(await input.load(LONGEST_VLONG));
  const section = async (): Promise<Input> => new Input(await codec(await input.take(await size()), limit));
  const count = await size();
  const sections = [await section(), await section(), await section(), await section()];
  const [keyLengths, keys, valueLengths, values] = sections;
  if (count < 0 || count > keyLengths.left)
    throw new Error(`a block states ${count} records, which it lacks`);
  return {
    count,
    next: () => ({ key: keys.part(readVint(keyLengths)), value: values.part(readVint(valueLengths)) }),
    isUsedUp: () => sections.every(({ left }) => left === 0),
  };
}
