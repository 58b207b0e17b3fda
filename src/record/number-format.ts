// Numbers as people write them: with a decimal comma, groups of digits or a currency. No digit is ever changed.

import { DataxError } from '../errors.js';
import { plainScale } from './decimal.js';
import { escapeRegex } from './time/date-pattern.js';

const EXAMPLE = /^([^\d#]*)[\d#]+((?:[.,'’\s][\d#]+)*)([^\d#]*)$/;
const SPACES = /\s/g;
const MARKS: Record<string, string> = { ' ': '[ \u00a0\u202f]', "'": "['’]", '’': "['’]" };
/** The formats that a message may suggest, the commonest first. */
const USUAL = ['1,234.5', '1.234,5', '1 234,5', '1 234.5', "1'234.5", '1,23,456.7'];
const AFFIXES = /^[-−+(]?((?:[A-Z]{0,3}\p{Sc}|[A-Z]{3}) ?)?.*?(\s?(?:\p{Sc}|[A-Z]{3}|%))?[-)]?$/u;
const LONGEST_SUGGESTED = 64;
const MOST_KNOWN = 1000;
const COMMA = 0x2c;
const POINT = 0x2e;
/** A buffer for each length of a short number. */
const SCRATCH = Array.from({ length: 32 }, (_, length) => Buffer.allocUnsafe(length));

/** One way to write numbers, given by an example such as `1.234,5` or `$1,234.5`. */
export class NumberFormat {
  private static readonly known = new Map<string, NumberFormat>();
  /** Its decimals follow a comma, and not a point. */
  readonly hasDecimalComma: boolean;
  private readonly regex: RegExp;

  private constructor(readonly example: string) {
    const refuse = (problem: string): never => {
      const advice = 'Give an example such as "1,234.5", "1.234,5", "1234,5" or "$1,234.5"';
      throw new DataxError('CONFIG', `numberFormat ${JSON.stringify(example)} ${problem}. ${advice}`);
    };
    const [, prefix, rest, suffix] = EXAMPLE.exec(example) ?? refuse('is not a number');
    const runs = rest.replace(SPACES, ' ').match(/[^\d#][\d#]+/g) ?? [];
    const last = runs.at(-1) ?? '';
    if (runs.length === 1 && /^[.,]...$/.test(last) && !example.includes(`#${last[0]}#`))
      refuse(`does not show whether "${last[0]}" comes before decimals or between thousands`);
    if (/[-+()]|^[.,]$/.test(prefix) || /[-+()]|^[.,]$/.test(suffix)) refuse('has a sign or a stray mark');
    if (example.includes('%') && example.includes('#')) refuse('would divide by 100 in Java, but not here');
    const endsInGroup = runs.length === 1 ? last.length === 4 : last[0] === runs.at(-2)?.[0];
    const groups = /^[.,]/.test(last) && !endsInGroup ? runs.slice(0, -1) : runs;
    const mark = groups.at(0)?.[0];
    const point = groups.length < runs.length ? last[0] : mark === '.' ? ',' : '.';
    const inner = groups.length > 1 ? groups[0].length - 1 : 3;
    const isEven = groups.every(
      (run) => run[0] === mark && run.length - 1 === (run === groups.at(-1) ? 3 : inner),
    );
    if (!isEven || inner > 3 || point === mark) refuse('has uneven groups of digits');

    this.hasDecimalComma = point === ',';
    const between = mark === undefined ? undefined : (MARKS[mark] ?? escapeRegex(mark));
    const grouped = between && `|[1-9]\\d{0,${inner - 1}}(?:${between}\\d{${inner}})*${between}\\d{3}`;
    const [before, after] = [prefix, suffix].map((affix) => `(?:${escapeRegex(affix.trim())})?`);
    const number = `(\\d*${grouped ?? ''})(?:${escapeRegex(point)}(\\d+))?([eE][+-]?\\d+)?`;
    this.regex = new RegExp(`^([-−+(]?)${before}\\s?([-−+(]?)${number}([-)]?)\\s?${after}([-)]?)$`);
  }

  /** Refuses an example that shows no format, or two. */
  static of(example: string): NumberFormat {
    const format = this.known.get(example) ?? new NumberFormat(example);
    if (this.known.size < MOST_KNOWN) this.known.set(example, format);
    return format;
  }

  /** The number as programs write it, or undefined if the text is not in this format. */
  plain(text: string): string | undefined {
    const match = this.regex.exec(text);
    if (!match) return undefined;
    const [, outerSign, innerSign, whole, fraction = '', exponent = '', innerEnd, outerEnd] = match;
    const signs = `${outerSign}${innerSign}${innerEnd}${outerEnd}`;
    if (whole + fraction === '' || !/^([-−+]?|\(\))$/.test(signs)) return undefined;
    const minus = signs === '' || signs === '+' ? '' : '-';
    return `${minus}${whole.replace(/\D/g, '') || '0'}${fraction && '.'}${fraction}${exponent}`;
  }
}

/** `-12.50` for `-12,50`, in a buffer that a later call reuses, which is several times as fast as a `NumberFormat`. */
export function withDecimalPoint(bytes: Buffer, start: number, end: number): Buffer | undefined {
  const plain = SCRATCH.at(end - start);
  if (!plain) return undefined;
  for (let at = start; at < end; at++) {
    if (bytes[at] === POINT) return undefined;
    plain[at - start] = bytes[at] === COMMA ? POINT : bytes[at];
  }
  return plainScale(plain, 0, plain.length) >= 0 ? plain : undefined;
}

/** An example of a format for each number that a text may stand for. */
export function formatsThatRead(text: string): string[] {
  if (text.length > LONGEST_SUGGESTED || !/\d/.test(text)) return [];
  const [, prefix = '', suffix = ''] = AFFIXES.exec(text) ?? [];
  const examples = new Map<string, string>();
  for (const example of USUAL.map((usual) => prefix + usual + suffix.replace(SPACES, ' '))) {
    const number = NumberFormat.of(example).plain(text);
    if (number !== undefined && !examples.has(number)) examples.set(number, example);
  }
  return [...examples.values()];
}
