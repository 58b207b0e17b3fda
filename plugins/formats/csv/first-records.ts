// What the first records of a delimited file say about its header and its width.

const NUMBER = /^[+-]?[\d.,]*\d$/;

export interface SampledRecord {
  line: number;
  text: string;
  width: number;
  /** Its width without the empty fields at its end. */
  filledWidth: number;
  /** The start of each field, trimmed. Empty for a record that no title can stand above. */
  cells: string[];
  /** The unquoted fields that start or end with a space or tab. */
  padded: number[];
  isOverlong?: boolean;
}

/** Whether a record of this width may show that `top` is a title. */
export function mayBeTitle(top: SampledRecord | undefined, width: number): boolean {
  return top !== undefined && (width > top.width || top.cells.includes('', 1));
}

/** Whether most records have values past the header's last field. */
export function isTooNarrow(header: SampledRecord, records: SampledRecord[]): boolean {
  return records.filter(({ filledWidth }) => filledWidth > header.width).length * 2 > records.length;
}

/** A spreadsheet pads a title to the table's width. A real header often leaves only its first columns unnamed. */
export function isPaddedTitle(header: SampledRecord, records: SampledRecord[]): boolean {
  const under = records.find(({ cells }) =>
    header.cells.some((name, field) => field > 0 && name === '' && cells[field]),
  );
  if (!under) return false;
  const isOneCellAndPadding = header.cells.filter(Boolean).length === 1 && header.cells.at(-1) === '';
  return isOneCellAndPadding || under.cells.slice(1, under.filledWidth).every(isWord);
}

/** Whether the first record of full width has only words, and one of them stands above numbers. */
export function startsWithHeader(records: SampledRecord[]): boolean {
  const widest = Math.max(...records.map(({ filledWidth }) => filledWidth));
  const [first, ...rest] = records.slice(records.findIndex(({ filledWidth }) => filledWidth === widest));
  if (rest.length === 0) return false;
  const names = first.cells.slice(0, widest);
  return (
    names.every(isWord) && names.some((_, field) => rest.every(({ cells }) => NUMBER.test(cells[field])))
  );
}

function isWord(cell: string): boolean {
  return cell !== '' && !NUMBER.test(cell);
}
