import { printable } from '../log/printable.js';
import { describeType, type Schema } from '../record/column.js';

const MOST_SHOWN = 50;

/** A column of a reader that has inferred types. */
export interface InferredColumn {
  /** The index of its entry in `job.content`. */
  content: number;
  name: string;
  type: string;
}

/** Empty unless a type was inferred. */
export function inferredColumns(content: number, [schema = []]: Schema[]): InferredColumn[] {
  if (!schema.some(({ inferred }) => inferred)) return [];
  return schema.map((column) => ({ content, name: column.name, type: describeType(column) }));
}

/** One line, or none for no columns. */
export function describeInferred(columns: InferredColumn[] = []): string[] {
  const shown = columns.slice(0, MOST_SHOWN).map(({ name, type }) => `${printable(name)} ${type}`);
  const rest = columns.length > MOST_SHOWN ? `, and ${columns.length - MOST_SHOWN} more` : '';
  return columns.length > 0 ? [`Inferred types: ${shown.join(', ')}${rest}`] : [];
}
