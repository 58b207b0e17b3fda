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
  const unquoted = (text: string): string =>
    text
      .split(String.fromCharCode(quote))
      .filter((_, run) => run % 2 === 0)
      .join('');
  const first = unquoted(sample[0].text);
  return USUAL_DELIMITERS.filter((candidate) => candidate !== delimiter.toString()).find((candidate) => {
    const width = first.split(candidate).length;
    if (width <= sample[0].width) return false;
    const agreeing = sample.filter(({ text }) => unquoted(text).split(candidate).length === width);
    return agreeing.length * 2 > sample.length;
  });
}

/** Whether the job names its delimiter, or has a name or a type that would not fit under a wrong one. */
export function isDelimiterConfirmed(options: ReadOptions, specs: ColumnSpec[] = []): boolean {
  return (
    (options.csvReaderConfig?.delimiter ?? options.fieldDelimiter) !== undefined ||
    specs.some((spec) => isChosenByName(spec) || (spec.index !== undefined && spec.type.type !== 'string'))
  );
}
