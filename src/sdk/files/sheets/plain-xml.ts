import { GrowingBuffer } from '../../../bytes/growing-buffer.js';
import type { Kernel, Span } from '../../../kernel/kernel.js';
import * as codes from '../../../kernel/wasm/sheet-codes.js';
import { Workspace } from '../../../kernel/workspace.js';

const MOST_TOKENS = 8192;
const PIECE_BYTES = 1 << 18;
const SPARE_TEXT_BYTES = 64;
const STOPS = Buffer.from('<"');

/** The types of tokens. The text of a value is canonical. */
export const SheetToken = {
  rowStart: codes.ROW_START,
  rowEnd: codes.ROW_END,
  noValue: codes.NO_VALUE,
  sharedString: codes.SHARED_STRING,
  text: codes.TEXT_VALUE,
  whole: codes.WHOLE_VALUE,
  fraction: codes.FRACTION_VALUE,
  date: codes.DATE_VALUE,
  datetime: codes.DATETIME_VALUE,
  time: codes.TIME_VALUE,
  bool: codes.BOOL_VALUE,
  /** Added to the type of a cell that has a formula. */
  hasFormula: codes.HAS_FORMULA,
} as const;

/** The part of a workbook's XML that is in memory. */
export interface XmlWindow {
  readonly window: GrowingBuffer;
  /** It grows whenever the bytes change. */
  readonly fills: number;
  /** Where the next tag starts. A scan moves it past what it has taken. */
  at: number;
}

/** What the numbers of a sheet mean. */
export interface SheetStyles {
  /** By style: `fraction`, `date`, `datetime` or `time`. */
  types: Uint8Array;
  /** The serial of 1970-01-01. */
  epoch: number;
  /** Unless it is true, a scan stops at each formula. */
  trustsFormulas: boolean;
}

/** Where a piece of the window, and the room for results, lie in the kernel's memory. */
interface Placed {
  workspace: Workspace;
  turn: number;
  fills: number;
  /** What a place in the kernel has more than the same in the window. */
  shift: number;
  end: number;
  tokens: Span;
  text: Span;
}

/** Turns the XML of a workbook into tokens as far as it is spelled in the usual ways. The caller reads the rest itself. */
export class PlainSheetXml {
  /** Four numbers each: the type, the row or column, and the start and end in `text`. A shared string has its number as its start. */
  readonly tokens = new Int32Array(MOST_TOKENS * 4);
  readonly text = new GrowingBuffer();
  private placed?: Placed;

  constructor(
    private readonly xml: XmlWindow,
    private readonly styles?: SheetStyles,
  ) {}

  /** Takes rows and cells. `row` is the number of the one that is open, or 0. Returns the count of tokens. */
  scanCells(row: number): number {
    return this.scan((kernel, at, { end, tokens, text }) =>
      kernel.scanSheetCells(at, end, row, tokens[0], tokens[1], text[0], text[1]),
    );
  }

  /** Takes shared strings, each as a token. Returns their count. */
  scanStrings(): number {
    return this.scan((kernel, at, { end, tokens, text }) =>
      kernel.scanSharedStrings(at, end, ...tokens, ...text),
    );
  }

  private scan(work: (kernel: Kernel, at: number, placed: Placed) => number): number {
    const { xml, text } = this;
    const placed = this.place();
    const { workspace, shift } = placed;
    return workspace.run((kernel) => {
      const count = work(kernel, xml.at + shift, placed);
      text.length = 0;
      if (count === 0) return 0;
      xml.at = kernel.xmlEnd.value - shift;
      this.tokens.set(workspace.numbersAt(placed.tokens[0], count * 4));
      text.append(workspace.bytes.subarray(placed.text[0], kernel.valuesEnd.value));
      return count;
    });
  }

  private place(): Placed {
    const { placed, styles } = this;
    const { window, fills, at } = this.xml;
    if (placed?.turn === Workspace.turn && placed.fills === fills && at + placed.shift <= placed.end)
      return placed;
    const workspace = Workspace.open();
    const size = Math.min(window.length - at, PIECE_BYTES);
    const [start] = workspace.reserve(size + STOPS.length);
    window.bytes.copy(workspace.bytes, start, at, at + size);
    workspace.bytes.set(STOPS, start + size);
    if (styles) {
      const { types, epoch, trustsFormulas } = styles;
      const table = workspace.put(types);
      workspace.run((kernel) => kernel.setSheetStyles(table, types.length, epoch, trustsFormulas));
    }
    return (this.placed = {
      workspace,
      turn: Workspace.turn,
      fills,
      shift: start - at,
      end: start + size,
      tokens: workspace.reserve(MOST_TOKENS * codes.TOKEN_BYTES),
      text: workspace.reserve(size + SPARE_TEXT_BYTES),
    });
  }
}
