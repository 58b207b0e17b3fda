import type { Column, Schema } from './column.js';

// Version 0.1.0 stored only the type's name. These are all the names that its writers looked for.
const FACTS = new Map<string | undefined, Partial<Column>>([
  ['decimal', { meaning: 'decimal' }],
  ['numeric', { meaning: 'decimal' }],
  ['money', { meaning: 'decimal' }],
  ['bit', { meaning: 'bits' }],
  ['json', { meaning: 'json' }],
  ['jsonb', { meaning: 'json', isParsed: true }],
  ['uuid', { meaning: 'uuid' }],
  ['interval', { meaning: 'interval' }],
  ['char', { padding: 'kept' }],
]);
const DIALECTS = new Set([undefined, 'mysql', 'mariadb', 'postgresql']);

/** A schema that was read from disk, with the members that version 0.1.0 did not store. */
export function upgradeSchema(schema: Schema): Schema {
  return schema.map((column) => {
    const { dialect, nativeType, type } = column;
    // In SQLite a type's name is only a hint.
    const isKnown =
      dialect === 'sqlite'
        ? type === 'string' && /^(json|uuid)$/.test(nativeType ?? '')
        : DIALECTS.has(dialect);
    return isKnown ? { ...FACTS.get(nativeType), ...column } : column;
  });
}
