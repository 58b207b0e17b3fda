// Lets inference see the numbers of a file that has a `numberFormat`.

import { CELL_BYTES } from '../../../kernel/workspace.js';
import { isDecimal } from '../../../record/decimal.js';
import { NumberFormat } from '../../../record/number-format.js';
import type { TextWindow } from '../../plugin/format.js';
import type { CellRun } from '../../plugin/inference.js';

const NO_NUMBER = '?';

/** The place of a copy of some rows' cells, in which formatted numbers are plain. The rows themselves stay as they are. */
export function withPlainNumbers(run: CellRun<TextWindow>, from: number, count: number): number {
  const { workspace, bytes, cells, schema } = run;
  const spans = workspace
    .numbersAt(cells + from * schema.length * CELL_BYTES, count * schema.length * 2)
    .slice();
  const formats = schema.map(({ numberFormat }) => numberFormat && NumberFormat.of(numberFormat));
  const replaced: number[] = [];
  let texts = '';
  for (let at = 0; at < spans.length; at += 2) {
    const format = formats[(at / 2) % schema.length];
    if (!format || spans[at] < 0) continue;
    const text = workspace.bytes.toString('utf8', bytes + spans[at], bytes + spans[at + 1]);
    // Digits alone may be a code, such as +4912 or 007, and the usual rules know those.
    if (/^[+-]?\d*$/.test(text)) continue;
    const plain = format.plain(text) ?? (isDecimal(text) ? NO_NUMBER : undefined);
    if (plain === undefined) continue;
    replaced.push(at);
    spans[at] = texts.length;
    texts += plain;
    spans[at + 1] = texts.length;
  }
  const shift = workspace.put(Buffer.from(texts, 'latin1')) - bytes;
  for (const at of replaced) {
    spans[at] += shift;
    spans[at + 1] += shift;
  }
  return workspace.put(spans);
}
