// A file writer's `column`: names with Hive's types.

import type { Temporal } from '../../../record/column.js';
import type { ColumnDeclaration } from '../../plugin/format-options.js';
import type { WriteContext } from '../../plugin/format.js';
import {
  BadValue,
  chooseCast,
  DataxError,
  type Column,
  type ColumnRules,
  type Rule,
  type Schema,
} from '../../plugin/index.js';
import { limitRules, zeroDateToNull } from './limit-rules.js';
import { textRules } from './text-rules.js';

type DeclaredType = Omit<Column, 'name'>;

/** The most digits of a decimal in Hive and Spark. */
export const MOST_DIGITS = 38;
const TYPES = new Map<string, DeclaredType>([
  ['tinyint', { type: 'long', bits: 8 }],
  ['smallint', { type: 'long', bits: 16 }],
  ['int', { type: 'long', bits: 32 }],
  ['bigint', { type: 'long', bits: 64 }],
  ['float', { type: 'double', float: 32 }],
  ['double', { type: 'double', float: 64 }],
  // The size is DataX's. Hive's own is (10,0).
  ['decimal', { type: 'double', precision: 10, scale: 2 }],
  ['string', { type: 'string' }],
  ['varchar', { type: 'string' }],
  ['char', { type: 'string' }],
  ['boolean', { type: 'bool' }],
  ['binary', { type: 'bytes' }],
  ['date', { type: 'date', temporal: 'date' }],
  ['timestamp', { type: 'date', scale: 9 }],
  ['datetime', { type: 'date', temporal: 'datetime', scale: 6 }],
  ['instant', { type: 'date', temporal: 'instant', scale: 6 }],
  ['time', { type: 'date', temporal: 'time', scale: 6 }],
]);
const ALIASES = new Map(Object.entries({ integer: 'int', long: 'bigint', bool: 'boolean', bytes: 'binary' }));

/** The schema of a writer's `column`. The format says whether a `timestamp` is an instant or on the wall clock. */
export function declaredSchema(declarations: readonly ColumnDeclaration[], timestamp: Temporal): Schema {
  return declarations.map(({ name, type, nullable }) => {
    const declared = type.trim().toLowerCase();
    const parsed = parseType(declared);
    if (typeof parsed === 'string')
      throw new DataxError('CONFIG', `column "${name}" has the type "${type}". ${parsed}`);
    const temporal = parsed.type === 'date' ? (parsed.temporal ?? timestamp) : undefined;
    return { ...parsed, name, temporal, declared, dialect: 'hive', nullable };
  });
}

/** The type, or advice on how to write one. */
function parseType(declared: string): DeclaredType | string {
  const [, word = '', size, scale] = /^(\w+)\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?$/.exec(declared) ?? [];
  const nativeType = ALIASES.get(word) ?? word;
  const type = TYPES.get(nativeType);
  if (!type) return `Use one of ${[...TYPES.keys()].join(', ')}`;
  if (size === undefined) return { ...type, nativeType };
  if (nativeType.endsWith('char') && scale === undefined)
    return { ...type, nativeType, length: Number(size) };
  if (nativeType !== 'decimal') return 'Only decimal(p,s), varchar(n) and char(n) have a size';
  const decimal = { ...type, nativeType, precision: Number(size), scale: Number(scale ?? 0) };
  return decimal.precision >= Math.max(1, decimal.scale) && decimal.precision <= MOST_DIGITS
    ? decimal
    : `A decimal has 1 to ${MOST_DIGITS} digits, including those after the point`;
}

/** For each column, the rules that convert a value to its declared type, and the `limits` that then check that it fits. */
export function declaredRules(
  source: Schema,
  declared: Schema,
  context: WriteContext,
): (ColumnRules & { limits: Rule[] })[] {
  if (source.length !== declared.length)
    throw new DataxError(
      'SCHEMA',
      `the writer declares ${declared.length} column(s), but the rows have ${source.length}`,
      { schemaMismatch: true },
    );
  return declared.map((to, index) => {
    const from = source[index];
    const isText = to.type === 'string' || (to.type === 'bytes' && !['string', 'bytes'].includes(from.type));
    const cast = isText ? textRules(from, context) : chooseCast(from, to, context.columnSettings);
    return {
      rules: [...(to.type === 'date' ? zeroDateToNull(from) : []), ...cast],
      limits: limitRules(from, to, context.options.round),
      onNull:
        to.nullable === false ? new BadValue('the column is required, so it cannot be NULL') : undefined,
    };
  });
}
