import { InvalidArgumentError } from 'commander';

const AMOUNT = String.raw`(\d+(?:\.\d+)?)`;
const DURATION = new RegExp(`^(?:${AMOUNT}d)?(?:${AMOUNT}h)?(?:${AMOUNT}m)?(?:${AMOUNT}s)?$`);
const UNITS_MS = [86_400_000, 3_600_000, 60_000, 1000];

export interface Duration {
  text: string;
  milliseconds: number;
}

/** Commander's parser for `90`, `90s` or `1h30m`. */
export function parseDuration(given: string): Duration {
  const text = /^[\d.]+$/.test(given) ? `${given}s` : given;
  const amounts = DURATION.exec(text)?.slice(1) ?? [];
  const milliseconds = UNITS_MS.reduce((sum, unit, index) => sum + unit * Number(amounts.at(index) ?? 0), 0);
  if (milliseconds > 0) return { text, milliseconds };
  throw new InvalidArgumentError('Use a time above zero, such as 90, 90s, 15m, 2h, 1h30m or 1d.');
}
