import { defineTransformer, type Rule } from 'datax-ts/plugin';
import { assertStart, countIn, refuseParas, rewriteColumn, whole, type ColumnOptions } from '../column.js';
import { isAscii, Scratch } from '../scratch.js';

export default defineTransformer<ColumnOptions>((context) => {
  const [start, length] = context.options.paras.map(countIn);
  if (start === undefined || length === undefined)
    return refuseParas(context.options, 'a start and a length, such as ["0", "5"]');
  const scratch = new Scratch();
  const cut: Rule = (bytes, from, to) => {
    const end = Math.min(to, from + start + length);
    const short =
      from + start <= to && isAscii(bytes, from, end) && scratch.add(bytes, from + start, end).take();
    if (short) return short;
    const text = bytes.toString('utf8', from, to);
    assertStart(start, text);
    return whole(text.slice(start, start + length));
  };
  return rewriteColumn(context, cut);
});
