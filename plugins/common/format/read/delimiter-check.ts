import type { Dialect } from '../text/dialect.js';
import { isChosenByName, type ColumnSpec } from './column-specs.js';
import type { SampledRecord } from './first-records.js';
import type { ReadOptions } from './options.js';

export const DEFAULT_DELIMITER = ',';
/** How much of a record's text is looked at. */
export const SAMPLED_LENGTH = 1 << 16;

const USUAL_DELIMITERS = [',', ';', '\t', '|', '\u0001'];

/** Another usual delimiter, if one cuts the first record into more fields, and most others into as many. */
export function likelierDelimiter(
  sample: Pick<SampledRecord, 'text' | 'width'>[],
  { delimiter, quote }: Dialect,
): string | undefined {
  const unquoted = sample.map(({ text }) =>
    text
      .split(String.fromCharCode(quote))
      .filter((_, run) => run % 2 === 0)
      .join(''),
  );
  return USUAL_DELIMITERS.filter((candidate) => candidate !== delimiter.toString()).find((candidate) => {
    const widths = unquoted.map((text) => text.split(candidate).length);
    const agreeing = widths.filter((width) => width === widths[0]).length;
    return widths[0] > sample[0].width && agreeing * 2 > widths.length;
  });
}

/** Whether the job names its delimiter, or has a name or a type that would not fit under a wrong one. */
export function isDelimiterConfirmed(options: ReadOptions, specs: ColumnSpec[] = []): boolean {
  return (
    (options.csvReaderConfig?.delimiter ?? options.fieldDelimiter) !== undefined ||
    specs.some((spec) => isChosenByName(spec) || (spec.index !== undefined && spec.type.type !== 'string'))
  );
}
