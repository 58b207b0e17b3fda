// Takes the header and the first rows of a delimited file.

import { DataxError } from 'datax-ts/plugin';
import type { ColumnSpec, RecordScanner, TextWindow } from 'datax-ts/files';
import { DEFAULT_DELIMITER, SAMPLED_LENGTH, USUAL_DELIMITERS } from '../common/delimiters.js';
import type { Reading } from '../common/readings.js';
import { placeOfHeader, type SampledRecord } from '../common/first-records.js';

const SAMPLE_RECORDS = 20;
const SAMPLED_CELL_BYTES = 256;
const FIRST_LINES_BYTES = 1 << 12;

export type Header = SampledRecord & { names: string[] };

export interface FirstRecords {
  /** Set if titles were passed: their records, and the number of lines above the header. */
  titles?: { records: SampledRecord[]; count: number };
  top?: Header;
  /** The records that follow, and those of them that are not blank. */
  anyRecords: SampledRecord[];
  records: SampledRecord[];
}

interface Sampling {
  specs?: ColumnSpec[];
  hasHeader: boolean;
  skipBlank: boolean;
  /** Throws for a record that shows the file to be wrongly declared. */
  check?(): void;
  /** An open quote ends the sample, since the delimiter may be wrong or the head may end inside a value. */
  isTrial?: boolean;
}

/** Moves past the header and any titles above it, but not past the rows. */
export async function firstRecords(
  scanner: RecordScanner,
  text: TextWindow,
  sampling: Sampling,
): Promise<FirstRecords> {
  const describe = (): SampledRecord => {
    sampling.check?.();
    return describeRecord(scanner, text);
  };
  const orInTrial = <Result>(result: Result, error: unknown): Result => {
    if (sampling.isTrial && error instanceof DataxError) return result;
    throw error;
  };
  const sampleBelow = async (top?: Header): Promise<FirstRecords> => {
    const { at, line } = text;
    const seen: SampledRecord[] = [];
    const anyRecords = await scanner
      .peek(text, SAMPLE_RECORDS, () => {
        if (sampling.skipBlank && scanner.start === scanner.end) return undefined;
        seen.push(describe());
        return seen.at(-1);
      })
      .catch((error: unknown) => {
        Object.assign(text, { at, line });
        return orInTrial(seen, error);
      });
    return { top, anyRecords, records: anyRecords.filter((record) => record.filledWidth > 0) };
  };
  // As in DataX, a header may start like a comment.
  const takeHeader = async (fromLine: number): Promise<Header | undefined> => {
    for (;;) {
      const header = await scanner
        .take(text, () => ({ ...describe(), names: namesOf(scanner, text) }))
        .catch((error: unknown) => orInTrial(undefined, error));
      if (!header || (header.filledWidth > 0 && header.line >= fromLine)) return header;
    }
  };

  const first = await sampleBelow(sampling.hasHeader ? await takeHeader(0) : undefined);
  const place = first.top ? placeOfHeader([first.top, ...first.records], sampling.specs) : 0;
  if (!first.top || place === 0) return first;
  const { line } = first.records[place - 1];
  return {
    ...(await sampleBelow(await takeHeader(line))),
    titles: { records: [first.top, ...first.records].slice(0, place), count: line - 1 },
  };
}

/** The usual delimiters other than the comma that a file with this head may have. Most files are spared a trial. */
export function signsWorthTrying(head: Buffer): string[] {
  const [first, second = ''] = head.toString('latin1', 0, FIRST_LINES_BYTES).split(/[\r\n]+/, 2);
  const isWhole = first.split('"').length % 2 === 1;
  // Unless the first line may be a title or a part of a record, the delimiter must be in it.
  const isTable = isWhole && !first.startsWith('#') && [first, second].every((line) => line.includes(','));
  const searched = isTable ? first : head;
  return USUAL_DELIMITERS.filter((sign) => sign !== DEFAULT_DELIMITER && searched.includes(sign));
}

/** What a scanner makes of the `head` of a file, which stays where it is. */
export async function tryReading(
  scanner: RecordScanner,
  head: TextWindow,
  sampling: Sampling,
): Promise<Reading> {
  const { at, line } = head;
  const { delimiter, quote } = scanner.dialect;
  try {
    const { top, records } = await firstRecords(scanner, head, { ...sampling, isTrial: true });
    const rows = records.filter(({ isOverlong }) => !isOverlong);
    return { delimiter: delimiter.toString(), quote, header: top, rows };
  } finally {
    Object.assign(head, { at, line });
  }
}

function describeRecord(scanner: RecordScanner, text: TextWindow): SampledRecord {
  const { line, start, end, fields } = scanner;
  const whole = text.bytes.toString('utf8', start, Math.min(end, start + SAMPLED_LENGTH));
  // Where each byte is a character, slicing costs far less than decoding.
  const isAscii = whole.length === end - start;
  const cells = [];
  for (let field = 0; field < fields.count; field++) {
    const from = fields.spans[field * 2];
    const to = Math.min(fields.spans[field * 2 + 1], from + SAMPLED_CELL_BYTES);
    cells.push(
      (isAscii ? whole.slice(from - start, to - start) : text.bytes.toString('utf8', from, to)).trim(),
    );
  }
  return {
    line,
    text: whole,
    width: fields.count,
    filledWidth: scanner.isBlank ? 0 : Math.max(1, fields.filledCount),
    cells,
    hasStrayQuote: scanner.hasStrayQuote,
    isOverlong: scanner.isOverlong,
    padded: fields.padded(text.bytes),
  };
}

function namesOf(scanner: RecordScanner, text: TextWindow): string[] {
  const { count, spans } = scanner.fields;
  return Array.from({ length: count }, (_, field) =>
    text.isUtf8(spans[field * 2], spans[field * 2 + 1]) ? scanner.fieldText(text, field) : '',
  );
}
