import type { Column } from '../../../plugin/index.js';

/** As the jsonl format writes values. */
export function toJson(
  { type, temporal }: Omit<Column, 'name'>,
  bytes: Buffer,
  start: number,
  end: number,
): string {
  const text = bytes.toString(type === 'bytes' ? 'base64' : 'utf8', start, end);
  if (type === 'long' || type === 'bool' || (type === 'double' && /\d$/.test(text))) return text;
  return JSON.stringify(temporal === 'instant' ? `${text.replace(' ', 'T')}Z` : text);
}
