import { parseDecimal } from 'datax-ts/plugin';

/** `units` divided by ten to the `scale`. As in Java's BigDecimal, 1.50 keeps its two places. */
export interface Exact {
  units: bigint;
  scale: number;
}

export function exactOf(text: string): Exact {
  const { negative, whole, fraction } = parseDecimal(text);
  const scale = Math.max(fraction.length, /^[^e]*\.(\d*)\s*$/i.exec(text)?.[1].length ?? 0);
  return { units: BigInt(`${negative ? '-' : ''}0${whole}${fraction.padEnd(scale, '0')}`), scale };
}

/** Both numbers' units at the finer of their scales, and that scale. */
export function aligned(a: Exact, b: Exact): [bigint, bigint, number] {
  const scale = Math.max(a.scale, b.scale);
  return [a.units * 10n ** BigInt(scale - a.scale), b.units * 10n ** BigInt(scale - b.scale), scale];
}

export function textOf({ units, scale }: Exact): string {
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  const point = digits.length - scale;
  return `${units < 0n ? '-' : ''}${digits.slice(0, point)}${scale > 0 ? '.' : ''}${digits.slice(point)}`;
}
