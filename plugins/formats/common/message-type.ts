import { DataxError } from 'datax-ts/plugin';
import type { ColumnDeclaration } from 'datax-ts/files';

const MESSAGE = /^\s*message\s+[^\s{]+\s*\{(.*)\}\s*$/is;
const FIELD = /^(optional|required)\s+(\w+)(?:\s*\(\s*\d+\s*\))?\s+([^\s(]+)(?:\s*\((.*)\))?$/is;
const NAME = /^(?:optional|required|repeated)\s+\w+(?:\s*\(\s*\d+\s*\))?\s+([^\s(]+)/i;
const HIVE_TYPES = new Map(
  Object.entries({
    boolean: 'boolean',
    int32: 'int',
    'int32 int_8': 'tinyint',
    'int32 int_16': 'smallint',
    'int32 int_32': 'int',
    'int32 date': 'date',
    int64: 'bigint',
    'int64 int_64': 'bigint',
    int96: 'timestamp',
    float: 'float',
    double: 'double',
    binary: 'binary',
    'binary utf8': 'string',
    'binary string': 'string',
  }),
);

/** The fields of the message itself. A group comes without its members. */
function fieldsIn(message: string): string[] {
  let body = MESSAGE.exec(message)?.[1] ?? '';
  for (let before; before !== body;) {
    before = body;
    body = body.replace(/\{[^{}]*\}/g, ';');
  }
  const fields = body.split(';').filter((field) => field.trim());
  return fields.length > 0 ? fields : refuseMessage();
}

function refuseMessage(): never {
  throw new DataxError('CONFIG', 'parquetSchema must be like "message m { optional int64 id; }"');
}

/** For reading, only the names matter, since each file states its own types. */
export function fieldNamesOf(message: string): string[] {
  return fieldsIn(message).map((field) => NAME.exec(field.trim())?.[1] ?? refuseMessage());
}

/** The columns of a `parquetSchema`, as far as Hive's types can say the same. */
export function parseMessageType(text: string): ColumnDeclaration[] {
  return fieldsIn(text).map((field) => {
    const [, repetition, physical, name, mark = ''] = FIELD.exec(field.trim()) ?? [];
    const key = `${physical} ${mark.replace(/\s/g, '')}`.trim().toLowerCase();
    const type = /^fixed_len_byte_array (decimal.*)/.exec(key)?.[1] ?? HIVE_TYPES.get(key);
    if (type) return { name, type, nullable: repetition.toLowerCase() === 'optional' };
    throw new DataxError(
      'CONFIG',
      `parquetSchema: "${field.trim()}" cannot be written. Only flat columns of Hive's types can; or use "column"`,
    );
  });
}

export function isParquet(fileFormat: string): boolean {
  return fileFormat === 'parquet' || fileFormat === 'par';
}
