// A value that is a line of text, as in Hive's tables. Nothing in it is quoted.

import type { Schema } from 'datax-ts/plugin';
import {
  MAX_FIELDS,
  NO_BYTE,
  parseColumnSpecs,
  raggedRow,
  startsWith,
  type ColumnSpec,
  type ReadContext,
} from 'datax-ts/files';
import {
  csvDialect,
  declaredDelimiter,
  DEFAULT_DELIMITER,
  likelierDelimiter,
  neededWidth,
  SAMPLED_LENGTH,
  USUAL_DELIMITERS,
  usualWidth,
} from '../common/delimiters.js';
import { DelimiterFinder } from '../common/readings.js';
import { STRING } from '../common/records/decoders.js';
import type { Input } from '../common/records/input.js';
import type { RowSink } from '../common/records/row-sink.js';

export class FieldSplitter {
  readonly schema: Schema;
  private readonly delimiter: Buffer;
  private readonly allowsRaggedRows: boolean;

  /** `firstLines` tell the number of fields. */
  constructor(firstLines: string[], context: ReadContext, file: string) {
    const { options, log } = context;
    const specs = parseColumnSpecs(options.column, () => {});
    const isDeclared = declaredDelimiter(options) !== undefined;
    const delimiter = declaredDelimiter(options) ?? findDelimiter(firstLines, context, specs);
    const dialect = csvDialect({ useTextQualifier: false }, delimiter);
    this.delimiter = dialect.delimiter;
    this.allowsRaggedRows = options.allowRaggedRows ?? false;
    const sample = firstLines.map((text) => ({
      text: text.slice(0, SAMPLED_LENGTH),
      width: text.split(delimiter, MAX_FIELDS + 1).length,
    }));
    const widths = sample.map(({ width }) => width);
    const needed = specs ? neededWidth(specs) : 0;
    const found = usualWidth(widths, specs ? needed : (widths.at(0) ?? 0));
    if (found > MAX_FIELDS) throw new Error(`its first records have more than ${MAX_FIELDS} fields`);
    const other = isDeclared && sample.length > 0 && likelierDelimiter(sample, dialect);
    if (other) {
      const [shown, declared] = [other, delimiter].map((sign) => JSON.stringify(sign));
      const problem = `the fields seem to be separated by ${shown}, not ${declared}. Set "fieldDelimiter": ${shown}`;
      if (specs ? found < needed : found === 1)
        throw new Error(`${problem}, or list the columns if they are not`);
      log.warn(`${file}: ${problem} unless that is part of the values.`);
    }
    const length = Math.max(found, needed);
    this.schema = Array.from({ length }, (_, index) => ({
      name: `column${index}`,
      type: 'string',
      blankIsNull: true,
    }));
  }

  /** Gives a function that adds the fields of the text that is left in its input. */
  reader(wanted: ReadonlySet<number>): (line: Input, row: RowSink) => void {
    const { delimiter, allowsRaggedRows } = this;
    const isWanted = this.schema.map((_, index) => wanted.has(index));
    const width = isWanted.length;
    const [first] = delimiter;
    return (line, row) => {
      const { bytes, end } = line;
      let count = 0;
      for (let start = line.at; start <= end; count++) {
        let at = start;
        while (at < end && (bytes[at] !== first || !startsWith(bytes, at, end, delimiter))) at++;
        if (count < width && isWanted[count]) row.add(STRING, line, start, at - start);
        else if (count < width) row.addNull();
        start = at + delimiter.length;
      }
      for (let rest = count; rest < width; rest++) row.addNull();
      if (count !== width && !allowsRaggedRows)
        row.reject({ reason: raggedRow(count, width), raw: bytes.toString('utf8', line.at, end) });
    };
  }
}

function findDelimiter(lines: string[], context: ReadContext, specs: ColumnSpec[] | undefined): string {
  if (lines.length === 0) return DEFAULT_DELIMITER;
  const readings = USUAL_DELIMITERS.map((delimiter) => ({
    delimiter,
    quote: NO_BYTE,
    rows: lines.map((line) => {
      const text = line.slice(0, SAMPLED_LENGTH);
      const cells = line.split(delimiter, MAX_FIELDS + 1);
      return { text, cells, width: cells.length, filledWidth: cells.length };
    }),
  }));
  return new DelimiterFinder(context, specs).choose(readings, (message) => new Error(message));
}
