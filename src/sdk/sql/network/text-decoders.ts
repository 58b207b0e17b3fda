// Decoders for rows that servers send as text. The kernel finds the cells of a whole chunk at once.

import { CELL_BYTES, Workspace } from '../../../kernel/workspace.js';
import { RowDecoder } from './row-stream.js';

abstract class TextDecoder extends RowDecoder {
  protected abstract readonly scanner: 'scanCopyLines' | 'scanTextPackets';

  /** The headers between the rows go into the batch too. */
  protected scan(bytes: Buffer, isBare: boolean): number {
    const { builder } = this;
    const width = this.schema.length;
    const workspace = Workspace.open();
    const start = workspace.put(bytes);
    const cells = workspace.reserve(builder.rowsLeft * width * CELL_BYTES);
    const [count, end] = workspace.run((kernel) => [
      kernel[this.scanner](start, start + bytes.length, isBare, width, ...cells, builder.byteLength - start),
      kernel.wireRowsEnd.value >>> 0,
    ]);
    builder.append(workspace.bytes, start, end);
    builder.addRows(workspace.numbersAt(cells[0], count * width * 2));
    return end - start;
  }
}

/** Decodes tab-separated lines with backslash escapes, as COPY writes them. Its messages are PostgreSQL's CopyData. */
export class TabLineDecoder extends TextDecoder {
  protected readonly scanner = 'scanCopyLines';
}

/** Decodes MySQL's text protocol, in which each cell follows its length. */
export class TextRowDecoder extends TextDecoder {
  protected readonly scanner = 'scanTextPackets';
}
