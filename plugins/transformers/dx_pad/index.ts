import { defineTransformer, textRule } from 'datax-ts/plugin';
import { countIn, refuseParas, rewriteColumn, whole, type ColumnOptions } from '../column.js';

const LONGEST = 1 << 24;

export default defineTransformer<ColumnOptions>((context) => {
  const [side, lengthText, padding] = context.options.paras;
  const length = countIn(lengthText);
  if (!/^[lr]$/i.test(side) || length === undefined || length > LONGEST || padding === '')
    return refuseParas(context.options, `"l" or "r", a length up to ${LONGEST}, and the text to pad with`);
  const isLeft = side.toLowerCase() === 'l';
  const pad = (text: string): string =>
    (isLeft ? text.padStart(length, padding) : text.padEnd(length, padding)).slice(0, length);
  return rewriteColumn(
    context,
    textRule((text) => whole(pad(text))),
    true,
  );
});
