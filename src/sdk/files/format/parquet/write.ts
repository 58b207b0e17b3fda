import { DataxError, type Schema } from '../../../plugin/index.js';
import type { CompressionCodec } from 'hyparquet';
import { zeroDateToNull } from '../write/calendar-rules.js';
import { declaredSchema } from '../write/declared-columns.js';
import { checkHeaderWidth, type OutputFormat } from '../write/format.js';
import { limitRules } from '../write/limit-rules.js';
import { listedNames, type WriteContext, type WriteOptions } from '../write/options.js';
import { compressorOf } from './codecs.js';
import { FileEncoder } from './file-encoder.js';
import { joinParts } from './join.js';
import { MAGIC } from './magic.js';
import { parseMessageType } from './message-type.js';
import { rangeRules, storedType } from './stored-types.js';

const CODECS: Record<string, CompressionCodec | undefined> = {
  none: 'UNCOMPRESSED',
  snappy: 'SNAPPY',
  gzip: 'GZIP',
  zstd: 'ZSTD',
};

export async function parquetFormat({ options }: WriteContext): Promise<OutputFormat> {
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
    isContainer: true,
    declared,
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

function declaredIn({ column = [], parquetSchema, parquetUtcTimestamp }: WriteOptions): Schema | undefined {
  const declarations = parquetSchema ? parseMessageType(parquetSchema) : column;
  if (declarations.length === 0) return undefined;
  return declaredSchema(declarations, parquetUtcTimestamp ? 'datetime' : 'instant');
}
