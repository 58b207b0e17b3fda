import { hash } from 'node:crypto';
import { defineTransformer } from 'datax-ts/plugin';
import { refuseParas, rewriteColumn, type ColumnOptions } from '../column.js';

export default defineTransformer<ColumnOptions>((context) => {
  const [algorithm, letters] = context.options.paras.map((word) => word.toLowerCase());
  if (!['md5', 'sha1'].includes(algorithm) || !['touppercase', 'tolowercase'].includes(letters))
    return refuseParas(context.options, '"md5" or "sha1", and "toUpperCase" or "toLowerCase"');
  const digest = (bytes: Uint8Array): string => {
    const hex = hash(algorithm, bytes);
    return letters === 'touppercase' ? hex.toUpperCase() : hex;
  };
  return rewriteColumn(
    context,
    (bytes, start, end) => digest(new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start)),
    true,
  );
});
