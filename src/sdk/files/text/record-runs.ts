import type { Span } from '../../../kernel/kernel.js';
import * as code from '../../../kernel/wasm/codes.js';
import { CELL_BYTES, Workspace } from '../../../kernel/workspace.js';
import type { Reject, TextWindow } from '../../plugin/format.js';
import type { Batch, Rejection } from '../../plugin/index.js';
import type { CellWatcher } from '../../plugin/inference.js';
import type { Layout } from '../read/layout.js';
import { MAX_FIELDS } from './fields.js';
import { MEMBER_BYTES } from './json-object.js';
import { RowCollector } from './row-collector.js';
import type { RecordScanner } from './scanner.js';

const MOST_CELLS = 1 << 14;
const ROW_BYTES = 8;
const KEY_BYTES = 12;

/** What makes a record a sound row. */
export interface RecordRules {
  trims?: boolean;
  skipBlank?: boolean;
  /** The fields that it has, unless any number will do. It may have up to `paddedWidth` if the others are empty. */
  width?: number;
  paddedWidth?: number;
  /** Set if each record is a JSON object. These keys are its fields. */
  keys?: string[];
  /**
   * Set if an object may have other keys. It tells those of `keys` that may be meant for one which an object lacks.
   * `keys` must then hold the `looseName` of each that is wanted.
   */
  isStandIn?: (key: string) => boolean;
}

/** What becomes of a record that is not plainly sound. Without a flaw it is a row all the same. */
export interface Judgement {
  flaw?: Rejection;
  /** It has no fields to speak of. */
  isUnparsed?: boolean;
  /** Only more text can tell. The record is left where it is, and judged again. */
  needsMore?: boolean;
  /** For each of the `keys`, the member of the object that has it, or -1. */
  members?: Int32Array;
}

/** Makes batches of a scanner's records. The kernel takes runs of sound ones, and `judge` is asked about any other. */
export class RecordRuns {
  private readonly keyTable?: Buffer;
  private readonly watcher?: CellWatcher<TextWindow>;
  private fields: Span = [0, 0];
  private cells: Span = [0, 0];
  private starts: Span = [0, 0];
  private members = 0;
  /** The kernel has the shape of these rows for this turn of the workspace. */
  private turn = -1;

  /** `judge` describes the scanner's last record, or gives nothing to skip it. */
  constructor(
    private readonly scanner: RecordScanner,
    private readonly layout: Layout,
    private readonly rules: RecordRules,
    private readonly judge: (text: TextWindow) => Judgement | undefined,
  ) {
    this.keyTable = rules.keys && keyTableOf(rules.keys, layout, rules.isStandIn);
    this.watcher = layout.context.inference?.watcher;
  }

  /** A `RowDecoder`'s `decode`. */
  decode(text: TextWindow, reject: Reject, maxRows?: number): Batch | undefined {
    const { scanner } = this;
    // The last batch's tables, which may be another file's, must make room for this one's.
    Workspace.open();
    if (!scanner.next(text)) return undefined;
    const rows = new RowCollector(this.layout, text, text.end - scanner.start, maxRows);
    do {
      const judgement = scanner.isOverlong ? {} : this.judge(text);
      if (judgement?.needsMore) return this.finishBefore(text, rows, reject);
      if (judgement) this.addScanned(text, rows, judgement);
      // Only the scanner can tell which records are not UTF-8.
      while (text.allUtf8 && !rows.full && this.addRun(text, rows));
    } while (!rows.full && scanner.next(text));
    return rows.finish(reject);
  }

  /** Ends the batch before the scanner's last record. */
  private finishBefore(text: TextWindow, rows: RowCollector, reject: Reject): Batch | undefined {
    text.at = this.scanner.start;
    text.line = this.scanner.line;
    const batch = rows.finish(reject);
    return rows.count > 0 ? batch : void batch.memory.release();
  }

  private addScanned(text: TextWindow, rows: RowCollector, judgement: Judgement): void {
    const { scanner } = this;
    if (scanner.isOverlong) return rows.addOverlong(scanner);
    const { start, end, line } = scanner;
    const { flaw } = judgement;
    if (flaw && judgement.isUnparsed) return rows.addUnparsed(scanner, end, flaw);
    if (flaw && this.watcher?.dropsRows) return;
    while (this.take(text, rows, start, line, judgement) === 0)
      if (!scanner.piece.extend(text, start))
        throw new Error('the kernel has declined a record that it had scanned');
    if (flaw) rows.flawLast(flaw);
  }

  /** Returns whether another run may follow. */
  private addRun(text: TextWindow, rows: RowCollector): boolean {
    const { piece } = this.scanner;
    if (text.at >= text.end) return false;
    const { at } = text;
    this.take(text, rows, at, text.line);
    text.at = piece.start;
    text.line += piece.number(1);
    return (piece.number(2) === code.INCOMPLETE && piece.extend(text)) || text.at > at;
  }

  private take(text: TextWindow, rows: RowCollector, at: number, line: number, judged?: Judgement): number {
    const { piece } = this.scanner;
    const from = piece.seek(text, at);
    if (this.turn !== piece.turn) this.setShape(rows);
    const { workspace } = piece;
    const { fields, cells, starts } = this;
    if (judged?.members) workspace.numbersAt(this.members, judged.members.length).set(judged.members);
    // Spreading the spans would cost each job more time in the optimising compiler than in these calls.
    const count = piece.run((kernel) =>
      kernel.takeRows(
        from,
        judged ? 1 : Math.min(rows.room, MOST_CELLS),
        fields[0],
        fields[1],
        cells[0],
        cells[1],
        starts[0],
        starts[1],
        rows.byteLength - from,
        piece.found,
        judged !== undefined,
        judged?.members ? this.members : 0,
      ),
    );
    const to = piece.number(0);
    piece.start = to - piece.shift;
    if (count === 0) return 0;
    if (this.watcher && !judged?.flaw) {
      const lineOf = (row: number): number => line + workspace.numbersAt(starts[0] + row * ROW_BYTES, 2)[1];
      const { schema } = this.layout;
      const bytes = from - rows.byteLength;
      this.watcher.watch({ workspace, schema, bytes, cells: cells[0], rowCount: count, text, lineOf });
      if (this.watcher.dropsRows) return count;
    }
    const first = rows.count;
    rows.addRun(
      workspace.bytes.subarray(from, to),
      workspace.numbersAt(cells[0], count * this.layout.sources.length * 2),
      count,
    );
    // Where each row takes one line, the first tells the others'.
    const noted = piece.number(1) === count && !this.layout.numbersRows ? 1 : count;
    const records = workspace.numbersAt(starts[0], noted * 2);
    for (let row = 0; row < noted; row++)
      rows.noteStart(first + row, line + records[row * 2 + 1], (records[row * 2] >>> 0) - piece.shift);
    return count;
  }

  private setShape(rows: RowCollector): void {
    const { rules, keyTable } = this;
    const { piece, limits } = this.scanner;
    const { workspace } = piece;
    const { sources, takesAnyText, nullTexts } = this.layout;
    const columns = new Int32Array(sources.length * 4);
    for (const [column, field] of sources.entries())
      columns.set(
        [
          field,
          takesAnyText[column] ? code.TAKES_ANY_TEXT : 0,
          rows.constantSpans[column * 2],
          rows.constantSpans[column * 2 + 1],
        ],
        column * 4,
      );
    const table = workspace.put(columns);
    const nullTable = workspace.putNumbers(nullTexts.map((text) => workspace.putToken(text)));
    this.fields = piece.fields;
    this.cells = workspace.reserve(Math.max(MOST_CELLS, sources.length) * CELL_BYTES);
    this.starts = workspace.reserve(MOST_CELLS * ROW_BYTES);
    this.turn = piece.turn;
    const bits =
      (limits.skipEmpty ? code.SKIPS_EMPTY : 0) |
      (rules.skipBlank ? code.SKIPS_BLANK : 0) |
      (rules.trims ? code.TRIMS : 0) |
      (rules.isStandIn ? code.TAKES_OTHER_KEYS : 0);
    const longest = Math.min(limits.maxRecordBytes, limits.maxLineLength ?? Infinity, piece.capacity);
    const { width = 0, paddedWidth = 0, keys: { length: keyCount } = [] } = rules;
    piece.run((kernel) =>
      kernel.setRowShape(
        table,
        sources.length,
        nullTable,
        nullTexts.length,
        bits,
        keyTable !== undefined,
        longest,
        width,
        paddedWidth,
      ),
    );
    if (!keyTable) return;
    // Several objects together may have more keys than a record may have fields.
    if (keyCount > MAX_FIELDS) this.fields = workspace.reserve(keyCount * code.FIELD_BYTES);
    const keys = workspace.put(keyTable);
    const slots = workspace.reserve(4 * 2 ** Math.ceil(Math.log2(keyCount * 2 + 1)));
    const members = workspace.reserve(MAX_FIELDS * MEMBER_BYTES);
    const scratch = workspace.reserve(piece.capacity + 32);
    [this.members] = workspace.reserve(keyCount * 4);
    piece.run((kernel) => kernel.setKeys(keys, keyCount, ...slots, ...members, ...scratch));
  }
}

/** For each key its place, its length and its bits, and then their texts. */
function keyTableOf(
  keys: string[],
  { sources, schema }: Layout,
  isStandIn?: (key: string) => boolean,
): Buffer {
  const jsonFields = new Set(sources.filter((_, column) => schema[column].meaning === 'json'));
  const texts = keys.map((key) => Buffer.from(key));
  let place = keys.length * KEY_BYTES;
  const numbers = texts.flatMap(({ length }, index) => [
    (place += length) - length,
    length,
    (isStandIn?.(keys[index]) ? code.STAND_IN : 0) |
      (jsonFields.has(index) ? code.KEEPS_JSON : 0) |
      (JSON.stringify(keys[index]).includes('\\') ? 0 : code.NEEDS_NO_ESCAPE),
  ]);
  return Buffer.concat([Buffer.from(Int32Array.from(numbers).buffer), ...texts]);
}
