import { defineTransformer, textRule } from 'datax-ts/plugin';
import { assertStart, countIn, refuseParas, rewriteColumn, whole, type ColumnOptions } from '../column.js';

export default defineTransformer<ColumnOptions>((context) => {
  const { paras } = context.options;
  const [start, length] = paras.map(countIn);
  if (start === undefined || length === undefined)
    return refuseParas(context.options, 'a start, a length and a text, such as ["3", "4", "****"]');
  return rewriteColumn(
    context,
    textRule((text) => {
      assertStart(start, text);
      return whole(text.slice(0, start) + paras[2] + text.slice(start + length));
    }),
  );
});
