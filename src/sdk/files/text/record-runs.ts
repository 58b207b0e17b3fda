import type { Span } from '../../../kernel/kernel.js';
import { TAKES_ANY_TEXT } from '../../../kernel/wasm/codes.js';
import { CELL_BYTES, Workspace } from '../../../kernel/workspace.js';
import type { TextWindow } from '../../plugin/format.js';
import { LF, NO_BYTE } from './dialect.js';
import type { RowCollector } from './row-collector.js';
import type { RecordScanner } from './scanner.js';

// The kernel gets the text in pieces that stay in the processor's cache. None can hold too many fields.
const PIECE_BYTES = 1 << 16;
const MOST_CELLS = 1 << 13;
const FIELD_BYTES = 12;
const ROW_BYTES = 8;

/** What makes a record a sound row. */
interface RecordRules {
  fewestFields: number;
  mostFields: number;
  trims: boolean;
  nullText?: Buffer;
}

/** A `TextReader`'s `skipTo`, for the records that this scanner finds. */
export function skipRecords(scanner: RecordScanner, text: TextWindow, offset: number): boolean {
  return RecordRuns.skipTo(scanner, text, offset);
}

/**
 * Has the kernel take runs of ordinary records, at several times the scanner's speed. It leaves every other record
 * to the scanner. It holds the workspace, so it lasts only until the next await or batch.
 */
export class RecordRuns {
  private readonly workspace = Workspace.open();
  /** A line feed follows its text. */
  private readonly piece = this.workspace.reserve(PIECE_BYTES + 1)[0];
  private readonly fields = this.workspace.reserve((PIECE_BYTES + 1) * FIELD_BYTES);
  private readonly rows = this.workspace.reserve(MOST_CELLS * ROW_BYTES);
  private cells: Span = [0, 0];
  /** The part of the window that the piece is a copy of. */
  private start = 0;
  private end = 0;
  /** The kernel may have undone escapes in the record that it stopped at, so it must not read that copy again. */
  private declinedAt = -1;

  private constructor(
    { dialect, limits }: RecordScanner,
    private readonly text: TextWindow,
    trims: boolean,
  ) {
    const { delimiter, quote, comment, backslash } = dialect;
    const longest = Math.min(limits.maxRecordBytes, limits.maxLineLength ?? Infinity, PIECE_BYTES);
    this.workspace.run((kernel) =>
      kernel.setRecordSyntax(delimiter[0] ?? NO_BYTE, quote, comment, backslash, trims, longest),
    );
  }

  /** For `collect`. Undefined if the kernel cannot read this text. */
  static forRows(
    scanner: RecordScanner,
    text: TextWindow,
    rows: RowCollector,
    rules: RecordRules,
  ): RecordRuns | undefined {
    if (!isPlain(scanner) || !text.allUtf8) return undefined;
    const runs = new RecordRuns(scanner, text, rules.trims);
    const { workspace } = runs;
    const { sources, takesAnyText } = rows.layout;
    const columns = [...sources].flatMap((field, column) => [
      field,
      takesAnyText[column] ? TAKES_ANY_TEXT : 0,
      rows.constantSpans[column * 2],
      rows.constantSpans[column * 2 + 1],
    ]);
    runs.cells = workspace.reserve(Math.max(MOST_CELLS, sources.length) * CELL_BYTES);
    const table = workspace.putNumbers(columns);
    const nullText = workspace.putToken(rules.nullText);
    const mostFields = Math.min(rules.mostFields, PIECE_BYTES);
    workspace.run((kernel) =>
      kernel.setRecordShape(table, sources.length, rules.fewestFields, mostFields, nullText),
    );
    return runs;
  }

  /** Moves to the first record that starts at or after an offset in the file. False if the window ends first. */
  static skipTo(scanner: RecordScanner, text: TextWindow, offset: number): boolean {
    const runs = isPlain(scanner) ? new RecordRuns(scanner, text, false) : undefined;
    runs?.workspace.run((kernel) => kernel.setRecordShape(0, 0, 0, PIECE_BYTES, 0));
    while (text.offset < offset) {
      const isFar = offset - text.offset > PIECE_BYTES;
      if (!(isFar && runs?.scan(MOST_CELLS, 0)) && !scanner.skip(text)) return false;
    }
    return true;
  }

  /** Adds the ordinary records that come next. */
  collect(rows: RowCollector): void {
    const { workspace, text } = this;
    const width = rows.layout.sources.length;
    while (!rows.full) {
      const { at, line } = text;
      const count = this.scan(Math.min(rows.room, MOST_CELLS), rows.shift);
      if (count === 0) return;
      const toPiece = this.piece - this.start;
      const records = workspace.numbersAt(this.rows[0], count * 2);
      rows.addRun(
        at,
        workspace.bytes.subarray(at + toPiece, text.at + toPiece),
        workspace.numbersAt(this.cells[0], count * width * 2),
      );
      for (let i = 0; i < records.length; i += 2) rows.noteStart(line + records[i + 1], records[i] - toPiece);
    }
  }

  /** Moves past as many records as it returns. */
  private scan(maxRows: number, shift: number): number {
    const { text, workspace, piece } = this;
    if (text.at === 0 && text.squeezedOut > 0) return 0;
    // Asked on every call: V8 throws away its optimised code when a rare branch is first taken.
    const isDeclined = text.at === this.declinedAt;
    if (this.end - text.at < PIECE_BYTES / 16 && this.end < text.end) {
      this.start = text.at;
      this.end = Math.min(text.end, text.at + PIECE_BYTES);
      workspace.bytes[piece + text.bytes.copy(workspace.bytes, piece, this.start, this.end)] = LF;
    } else if (isDeclined) return 0;
    const toPiece = piece - this.start;
    const { fields, cells, rows } = this;
    return workspace.run((kernel) => {
      // Spreading the spans would cost each job more time in the optimising compiler than in these calls.
      const count = kernel.scanRecords(
        text.at + toPiece,
        this.end + toPiece,
        maxRows,
        fields[0],
        fields[1],
        cells[0],
        cells[1],
        rows[0],
        rows[1],
        shift - toPiece,
      );
      text.at = kernel.scannedEnd.value - toPiece;
      text.line += kernel.scannedLines.value;
      this.declinedAt = kernel.declinedRecord.value ? text.at : -1;
      return count;
    });
  }
}

function isPlain({ dialect }: RecordScanner): boolean {
  return dialect.delimiter.length <= 1 && dialect.lineBreak.length === 0;
}
