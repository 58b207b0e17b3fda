const LARGEST_FLOAT = 3.4028234663852886e38;

/** The shortest text that MySQL reads back as this 32-bit float. Whole numbers keep every digit. */
export function formatFloat32(value: number): string {
  if (Number.isSafeInteger(value)) return String(value);
  for (let digits = 6; digits <= 9; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value && Math.abs(shorter) <= LARGEST_FLOAT) return String(shorter);
  }
  return String(value);
}
