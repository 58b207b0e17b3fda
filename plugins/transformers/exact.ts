import { parseDecimal } from 'datax-ts/plugin';

/** `units` divided by ten to the `scale`. As in Java's BigDecimal, 1.50 keeps its two places. */
export interface Exact {
  units: bigint;
  scale: number;
}

const PLAIN = /^-?\d+(\.\d+)?$/;
const KEPT_POWERS = 100;
const powers: bigint[] = [];

export function powerOfTen(exponent: number): bigint {
  return exponent > KEPT_POWERS ? 10n ** BigInt(exponent) : (powers[exponent] ??= 10n ** BigInt(exponent));
}

export function exactOf(text: string): Exact {
  if (PLAIN.test(text)) {
    const point = text.indexOf('.');
    if (point < 0) return { units: BigInt(text), scale: 0 };
    return { units: BigInt(text.slice(0, point) + text.slice(point + 1)), scale: text.length - point - 1 };
  }
  const { negative, whole, fraction } = parseDecimal(text);
  const scale = Math.max(fraction.length, /^[^e]*\.(\d*)\s*$/i.exec(text)?.[1].length ?? 0);
  return { units: BigInt(`${negative ? '-' : ''}0${whole}${fraction.padEnd(scale, '0')}`), scale };
}

/** Both numbers' units at the finer of their scales, and that scale. */
export function aligned(a: Exact, b: Exact): [bigint, bigint, number] {
  const scale = Math.max(a.scale, b.scale);
  return [a.units * powerOfTen(scale - a.scale), b.units * powerOfTen(scale - b.scale), scale];
}

export function textOf({ units, scale }: Exact): string {
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  const point = digits.length - scale;
  return `${units < 0n ? '-' : ''}${digits.slice(0, point)}${scale > 0 ? '.' : ''}${digits.slice(point)}`;
}
