import { BadValue, screened, textRule, words, type Column, type Rule } from 'datax-ts/plugin';
import { bitsOf, refuseRounding, roundToScale, type Refuse } from 'datax-ts/sql';
import type { TargetColumn } from './target-table.js';

const BITS = { true: Buffer.of(1), false: Buffer.of(0) };

/** The server would read 0 as 2000 and 24 as 2024. */
const toYear = textRule((year) => {
  if (year === '0') return '0000';
  if (/^\d\d?$/.test(year)) throw new BadValue('a YEAR column would add a century to this number');
  return undefined;
});

const BOOLS = { true: '1', false: '0', 1: '1', 0: '0' };
const boolToDigit = screened(
  textRule((text) => (text === 'true' || text === 'false' ? BOOLS[text] : undefined)),
  words(BOOLS),
);

/** The server's `boolean` is a `tinyint(1)`, which must take the text of a boolean too. These rules precede the cast. */
export function boolRules(from: Column, to: TargetColumn): Rule[] {
  return from.type === 'string' && to.declared.startsWith('tinyint(1)') ? [boolToDigit] : [];
}

function toBits({ type, size = 1 }: TargetColumn): Rule {
  if (type === 'bool') return textRule((text) => BITS[text as keyof typeof BITS]);
  return textRule((text) =>
    Buffer.from(
      bitsOf(text, size)
        .toString(16)
        .padStart(Math.ceil(size / 8) * 2, '0'),
      'hex',
    ),
  );
}

/** The rules for a numeric or BIT column, once the value has its canonical form. */
export function numberRules(from: Column, to: TargetColumn, refuse: Refuse | undefined): Rule[] {
  if (to.nativeType === 'bit') return [toBits(to)];
  if (to.nativeType === 'year') return [toYear];
  if (to.type !== 'double') return [];
  const { scale, float } = to;
  // Left to the server, each rounded value gives a note that looks like a cut.
  const rounding = scale === undefined || float ? [] : roundToScale(from, scale);
  return [...(refuse ? refuseRounding(from, to, refuse) : []), ...rounding];
}
