const LARGEST_FLOAT = 3.4028234663852886e38;

/** The shortest text of a 64-bit float. `String` alone would drop the sign of -0. */
export function formatFloat64(value: number): string {
  return Object.is(value, -0) ? '-0' : String(value);
}

/** The shortest text that MySQL reads back as this 32-bit float. Whole numbers keep every digit. */
export function formatFloat32(value: number): string {
  if (Number.isSafeInteger(value)) return formatFloat64(value);
  for (let digits = 6; digits <= 9; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value && Math.abs(shorter) <= LARGEST_FLOAT) return String(shorter);
  }
  return String(value);
}
