import { defineTransformer, type Rule } from 'datax-ts/plugin';
import { countIn, refuseParas, rewriteColumn, whole, type ColumnOptions } from '../column.js';
import { isAscii, Scratch } from '../scratch.js';

const LONGEST = 1 << 24;

export default defineTransformer<ColumnOptions>((context) => {
  const [side, lengthText, padding] = context.options.paras;
  const length = countIn(lengthText);
  if (!/^[lr]$/i.test(side) || length === undefined || length > LONGEST || padding === '')
    return refuseParas(context.options, `"l" or "r", a length up to ${LONGEST}, and the text to pad with`);
  const isLeft = side.toLowerCase() === 'l';
  const scratch = new Scratch();
  const filling = Buffer.from(''.padEnd(length, padding));
  const fillsAscii = isAscii(filling, 0, filling.length);
  const pad: Rule = (bytes, from, to) => {
    const end = Math.min(to, from + length);
    if (fillsAscii && isAscii(bytes, from, end)) {
      const missing = length - (end - from);
      const short = scratch
        .add(filling, 0, isLeft ? missing : 0)
        .add(bytes, from, end)
        .add(filling, 0, isLeft ? 0 : missing)
        .take();
      if (short) return short;
    }
    const text = bytes.toString('utf8', from, to);
    return whole((isLeft ? text.padStart(length, padding) : text.padEnd(length, padding)).slice(0, length));
  };
  return rewriteColumn(context, pad, true);
});
