// A value that is a line of text, as in Hive's tables. Nothing in it is quoted.

import type { Schema } from 'datax-ts/plugin';
import { STRING } from '../container/decoders.js';
import type { Input } from '../container/input.js';
import type { RowSink } from '../container/row-sink.js';
import { parseColumnSpecs } from '../read/column-specs.js';
import { likelierDelimiter } from '../read/delimiter-check.js';
import { MAX_FIELDS } from '../read/fields.js';
import type { ReadContext } from '../read/options.js';
import { startsWith } from '../text/bytes.js';
import { csvDialect } from '../text/dialect.js';

const SAMPLE_LENGTH = 1 << 16;

export class FieldSplitter {
  readonly schema: Schema;
  private readonly delimiter: Buffer;
  /** Fields past those that `column` lists are ignored. */
  private readonly isListed: boolean;

  /** `firstLines` tell the number of fields. */
  constructor(firstLines: string[], { options, log }: ReadContext, file: string) {
    const dialect = csvDialect({ useTextQualifier: false }, options.fieldDelimiter);
    const specs = parseColumnSpecs(options.column, () => {});
    this.delimiter = dialect.delimiter;
    this.isListed = specs !== undefined;
    const sample = firstLines.map((text, line) => {
      const width = text.split(options.fieldDelimiter, MAX_FIELDS + 1).length;
      return { line, text: text.slice(0, SAMPLE_LENGTH), width, filledWidth: width, padded: [] };
    });
    const found = sample.at(0)?.width ?? 0;
    if (found > MAX_FIELDS) throw new Error(`its first record has more than ${MAX_FIELDS} fields`);
    const needed = (specs ?? []).reduce((most, { index = 0 }) => Math.max(most, index + 1), 0);
    const other = found > 0 && likelierDelimiter(sample, dialect);
    if (other) {
      const [shown, declared] = [other, options.fieldDelimiter].map((sign) => JSON.stringify(sign));
      const problem = `the fields seem to be separated by ${shown}, not ${declared}. Set "fieldDelimiter": ${shown}`;
      if (specs ? found < needed : found === 1)
        throw new Error(`${problem}, or list the columns if they are not`);
      log.warn(`${file}: ${problem} unless that is part of the values.`);
    }
    const length = Math.max(found, needed);
    this.schema = Array.from({ length }, (_, index) => ({ name: `column${index}`, type: 'string' }));
  }

  /** Gives a function that adds the fields of the text that is left in its input. */
  reader(wanted: ReadonlySet<number>): (line: Input, row: RowSink) => void {
    const { delimiter, isListed } = this;
    const isWanted = this.schema.map((_, index) => wanted.has(index));
    const width = isWanted.length;
    const needed = isWanted.lastIndexOf(true) + 1;
    const [first] = delimiter;
    return (line, row) => {
      const { bytes, end } = line;
      let [count, start] = [0, line.at];
      for (; count < needed && start <= end; count++) {
        let at = start;
        while (at < end && (bytes[at] !== first || !startsWith(bytes, at, end, delimiter))) at++;
        if (isWanted[count]) row.add(STRING, line, start, at - start);
        else row.addNull();
        start = at + delimiter.length;
      }
      for (let rest = count; rest < width; rest++) row.addNull();
      if (count === needed && (isListed || start > end)) return;
      const reason =
        count < needed
          ? `the row has ${count} field(s), but ${needed} are needed`
          : `the row has more fields than the first, which has ${width}`;
      // DataX skips an empty value. With "*", it passes on whatever fields a row has.
      row.reject({ reason, raw: bytes.toString('utf8', line.at, end) });
    };
  }
}
