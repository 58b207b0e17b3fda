import { defineTransformer, type Rule } from 'datax-ts/plugin';
import { assertStart, countIn, refuseParas, rewriteColumn, whole, type ColumnOptions } from '../column.js';

const LONGEST_COPIED = 64;

export default defineTransformer<ColumnOptions>((context) => {
  const [start, length] = context.options.paras.map(countIn);
  if (start === undefined || length === undefined)
    return refuseParas(context.options, 'a start and a length, such as ["0", "5"]');
  // Most cuts are short and within ASCII, where a byte is a character and no string need be made.
  const scratch = Buffer.alloc(LONGEST_COPIED);
  const pieces = Array.from({ length: LONGEST_COPIED + 1 }, (_, size) => scratch.subarray(0, size));
  const cut: Rule = (bytes, from, to) => {
    const first = from + start;
    const end = Math.min(to, from + start + length);
    let at = from;
    if (first <= to && end - first <= LONGEST_COPIED) {
      for (; at < end && bytes[at] < 0x80; at++) if (at >= first) scratch[at - first] = bytes[at];
      if (at === end) return pieces[end - first];
    }
    const text = bytes.toString('utf8', from, to);
    assertStart(start, text);
    return whole(text.slice(start, start + length));
  };
  return rewriteColumn(context, cut);
});
