import type { ReadOptions } from '../../plugin/format-options.js';
import type { FormatManifest } from '../../plugin/format.js';

/** The options that `"column": "auto"` stands for in one format. */
export function impliedByAuto(options: ReadOptions, { name }: FormatManifest): ReadOptions {
  if (options.column !== 'auto') return options;
  const everyField = { ...options, column: undefined, isAuto: true };
  if (name !== 'csv' || options.fileFormat === 'line') return everyField;
  return { ...everyField, nullFormat: options.nullFormat ?? '' };
}
