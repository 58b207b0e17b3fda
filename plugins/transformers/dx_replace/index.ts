import { defineTransformer, type Rule } from 'datax-ts/plugin';
import { assertStart, countIn, refuseParas, rewriteColumn, whole, type ColumnOptions } from '../column.js';
import { isAscii, Scratch } from '../scratch.js';

export default defineTransformer<ColumnOptions>((context) => {
  const { paras } = context.options;
  const [start, length] = paras.map(countIn);
  if (start === undefined || length === undefined)
    return refuseParas(context.options, 'a start, a length and a text, such as ["3", "4", "****"]');
  const scratch = new Scratch();
  const replacement = Buffer.from(paras[2]);
  const isWhole = replacement.toString() === paras[2];
  const replace: Rule = (bytes, from, to) => {
    const end = Math.min(to, from + start + length);
    const short =
      isWhole &&
      from + start <= to &&
      isAscii(bytes, from, end) &&
      scratch
        .add(bytes, from, from + start)
        .add(replacement)
        .add(bytes, end, to)
        .take();
    if (short) return short;
    const text = bytes.toString('utf8', from, to);
    assertStart(start, text);
    return whole(text.slice(0, start) + paras[2] + text.slice(start + length));
  };
  return rewriteColumn(context, replace);
});
