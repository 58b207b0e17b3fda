import { textRule } from '../../../../record/convert.js';
import { BadValue, chooseCast, type Column, type ColumnSettings, type Rule } from '../../../plugin/index.js';

const fromBase64 = textRule((text) => {
  const bytes = Buffer.from(text, 'base64');
  // Node skips whatever is not base64.
  if (bytes.toString('base64').replace(/=+$/, '') === text.replace(/\s|=+\s*$/g, '')) return bytes;
  throw new BadValue('not base64');
});

/** The rules that turn a field's text into a value of `column`. */
export function valueRules(
  column: Column,
  settings: ColumnSettings,
  base64: boolean,
  text: Pick<Column, 'format' | 'blankIsNull'>,
): Rule[] {
  if (column.type === 'bytes' && base64) return [fromBase64];
  return chooseCast({ name: column.name, type: 'string', ...text }, column, settings);
}

/** `MM/dd/yyyy` for `dd/MM/yyyy` and the reverse. Undefined for a pattern that nobody gets the wrong way round. */
export function withDayAndMonthSwapped(format = ''): string | undefined {
  const swapped = format.replace(/^(dd?|MM?)([^A-Za-z']*)(dd?|MM?)(?![dM])/, '$3$2$1');
  return swapped === format ? undefined : swapped;
}

export function accepts(rules: Rule[], bytes: Buffer): boolean {
  try {
    for (const rule of rules) rule(bytes, 0, bytes.length, 0);
    return true;
  } catch (error) {
    if (error instanceof BadValue) return false;
    throw error;
  }
}
