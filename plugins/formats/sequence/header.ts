import { BLOCK_CODECS, type BlockCodec } from 'datax-ts/files';
import type { FileInput } from '../common/records/input.js';
import { LONGEST_VLONG, readVint } from './writables.js';

const VERSION = 6;
const SYNC_BYTES = 16;
const MOST_NAME_BYTES = 500;

const CODECS = new Map<string, BlockCodec>([
  ['DefaultCodec', BLOCK_CODECS.zlib],
  ['DeflateCodec', BLOCK_CODECS.zlib],
  ['GzipCodec', BLOCK_CODECS.gzip],
  ['SnappyCodec', BLOCK_CODECS.hadoopSnappy],
  ['BZip2Codec', BLOCK_CODECS.bzip2],
  ['ZStandardCodec', BLOCK_CODECS.zstd],
]);

export interface Header {
  keyClass: string;
  valueClass: string;
  codec?: BlockCodec;
  /** Records are compressed in blocks, and not one value at a time. */
  hasBlocks: boolean;
  marker: Buffer;
}

export async function readHeader(input: FileInput): Promise<Header> {
  const start = await input.load(4);
  if (start.take(Math.min(start.left, 3)).toString('latin1') !== 'SEQ')
    throw new Error('it does not start with SEQ');
  const version = start.byte();
  if (version !== VERSION) throw new Error(`it states version ${version}, and only ${VERSION} is read`);
  const text = async (): Promise<string> =>
    (await input.take(readVint(await input.load(LONGEST_VLONG)))).toString('utf8', 0, MOST_NAME_BYTES);
  const keyClass = await text();
  const valueClass = await text();
  // An RCFile can have the same header.
  if (keyClass.endsWith('.RCFile$KeyBuffer')) throw new Error('it is an RCFile');
  const [isCompressed, hasBlocks] = (await input.load(2)).take(2);
  if (isCompressed > 1 || hasBlocks > isCompressed) throw new Error('its header is damaged');
  const codec = isCompressed ? codecOf(await text()) : undefined;
  const metadataCount = (await input.load(4)).int32();
  input.check(metadataCount * 2);
  for (let left = metadataCount * 2; left > 0; left--) await text();
  const marker = (await input.load(SYNC_BYTES)).take(SYNC_BYTES);
  return { keyClass, valueClass, codec, hasBlocks: hasBlocks === 1, marker };
}

function codecOf(className: string): BlockCodec {
  const codec = CODECS.get(className.replace('org.apache.hadoop.io.compress.', ''));
  if (codec) return codec;
  const known = [...CODECS.keys()].join(', ');
  throw new Error(`its codec is ${JSON.stringify(className)}. Have it written with one of ${known}`);
}
