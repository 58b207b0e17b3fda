import * as code from '../../../kernel/wasm/codes.js';
import { CELL_BYTES, Workspace } from '../../../kernel/workspace.js';
import type { Schema } from '../../plugin/index.js';
import { RowDecoder } from './row-stream.js';

const KINDS = {
  text: code.SENT_TEXT,
  signed: code.SENT_SIGNED,
  unsigned: code.SENT_UNSIGNED,
  double: code.SENT_DOUBLE,
  raw: code.SENT_RAW,
  date: code.SENT_DATE,
  datetime: code.SENT_DATETIME,
  time: code.SENT_TIME,
};
// More than the kernel wants to have free for each value of a row.
const ROOM_PER_VALUE = 128;

/** How a column comes in MySQL's binary protocol. `size` is a number's bytes, or a time's decimals. `raw` bytes stay as they are. */
export type BinaryColumn = [kind: keyof typeof KINDS, size: number];

/** Prints the rows of MySQL's binary protocol. */
export class BinaryDecoder extends RowDecoder {
  private readonly columns: number[];

  constructor(schema: Schema, columns: BinaryColumn[]) {
    super(schema);
    this.columns = columns.flatMap(([kind, size]) => [KINDS[kind], size]);
  }

  protected scan(bytes: Buffer, isBare: boolean): number {
    const { builder } = this;
    const width = this.schema.length;
    const workspace = Workspace.open();
    const columns = workspace.putNumbers(this.columns);
    const start = workspace.put(bytes);
    const cells = workspace.reserve(builder.rowsLeft * width * CELL_BYTES);
    const output = workspace.reserve(bytes.length * 2 + width * ROOM_PER_VALUE);
    const shift = builder.byteLength - output[0];
    const [count, end, printedEnd] = workspace.run((kernel) => [
      kernel.printBinaryPackets(
        start,
        start + bytes.length,
        isBare,
        columns,
        width,
        ...cells,
        ...output,
        shift,
      ),
      kernel.binaryRowsEnd.value >>> 0,
      kernel.printedEnd.value >>> 0,
    ]);
    builder.append(workspace.bytes, output[0], printedEnd);
    builder.addRows(workspace.numbersAt(cells[0], count * width * 2));
    return end - start;
  }
}
