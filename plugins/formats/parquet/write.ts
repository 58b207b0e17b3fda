import { DataxError, type Schema } from 'datax-ts/plugin';
import {
  checkHeaderWidth,
  compressorOf,
  declaredSchema,
  limitRules,
  listedNames,
  zeroDateToNull,
  type FormatWriter,
  type WriteContext,
  type WriteOptions,
} from 'datax-ts/files';
import { parseMessageType } from '../common/message-type.js';
import { MAGIC } from '../common/plain/constants.js';
import { FileEncoder } from './file-encoder.js';
import { joinParts } from './join.js';
import { rangeRules, storedType } from './stored-types.js';
import type { CompressionCodec } from 'hyparquet';

const CODECS: Record<string, CompressionCodec | undefined> = {
  none: 'UNCOMPRESSED',
  snappy: 'SNAPPY',
  gzip: 'GZIP',
  zstd: 'ZSTD',
};

export interface WriteKeys {
  parquetSchema?: string;
  parquetUtcTimestamp?: boolean;
}

export async function parquetWriter({ options }: WriteContext<WriteKeys>): Promise<FormatWriter> {
  const codec = CODECS[options.compress ?? 'snappy'];
  if (!codec)
    throw new DataxError(
      'CONFIG',
      `parquet has no compress ${options.compress}. Use snappy, gzip, zstd or none`,
    );
  const declared = declaredIn(options);
  const header = declared ? undefined : listedNames(options);
  const settings = { header, codec, compress: await compressorOf(codec) };
  return {
    head: MAGIC,
    declared,
    wantedTypes: { keeps: 'all', holds: ['anyFloat', 'anyInstant', 'anyJson'] },
    check: (schema) => checkHeaderWidth(header, schema),
    rulesFor(column) {
      const stored = storedType(column);
      const limits = declared
        ? []
        : limitRules(column, { name: column.name, ...stored.limits }, options.round);
      return [...zeroDateToNull(column), ...limits, ...rangeRules(stored)];
    },
    encoder: () => new FileEncoder(settings),
    join: joinParts,
  };
}

function declaredIn({
  column = [],
  parquetSchema,
  parquetUtcTimestamp,
}: WriteOptions & WriteKeys): Schema | undefined {
  const declarations = parquetSchema ? parseMessageType(parquetSchema) : column;
  if (declarations.length === 0) return undefined;
  return declaredSchema(declarations, parquetUtcTimestamp ? 'datetime' : 'instant');
}
