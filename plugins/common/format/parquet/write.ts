import { BadValue, DataxError, type Column, type Schema } from 'datax-ts/plugin';
import type { CompressionCodec } from 'hyparquet';
import { declaredSchema } from '../write/declared-columns.js';
import { checkHeaderWidth, type OutputFormat } from '../write/format.js';
import { limitRules } from '../write/limit-rules.js';
import type { WriteContext, WriteOptions } from '../write/options.js';
import { compressorOf } from './codecs.js';
import { FileEncoder } from './file-encoder.js';
import { joinParts } from './join.js';
import { MAGIC } from './magic.js';
import { parseMessageType } from './message-type.js';
import { calendarRules, storedType } from './stored-types.js';

const CODECS: Record<string, CompressionCodec | undefined> = {
  none: 'UNCOMPRESSED',
  snappy: 'SNAPPY',
  gzip: 'GZIP',
  zstd: 'ZSTD',
};

export async function parquetFormat({ options, log }: WriteContext): Promise<OutputFormat> {
  const codec = CODECS[options.compress ?? 'snappy'];
  if (!codec)
    throw new DataxError(
      'CONFIG',
      `parquet has no compress ${options.compress}. Use snappy, gzip, zstd or none`,
    );
  const declared = declaredIn(options);
  const header = declared || !options.header?.length ? undefined : options.header;
  const settings = { header, codec, compress: await compressorOf(codec) };
  return {
    head: MAGIC,
    isContainer: true,
    declared,
    check: (schema) => header && checkHeaderWidth(header, schema),
    rulesFor(column) {
      const stored = storedType(column);
      const limits = declared
        ? []
        : limitRules(column, { name: column.name, ...stored.limits }, (effect) =>
            refuseRounding(column, effect),
          );
      return [...limits, ...calendarRules(column.name, stored, log)];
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

/** Nobody asked for the type that we chose, so it may not change a value. */
function refuseRounding({ type }: Column, effect: string): never {
  const choices = type === 'date' ? 'timestamp or string' : 'decimal(p,s), string, or double to accept that';
  throw new BadValue(`it would change: ${effect}. In the writer's "column", declare ${choices}`);
}
