// A fingerprint is a row count and a sum of the rows' checksums, so that their order does not matter.

/** Throws unless a fingerprint is that of `copies` times the expected rows. Sums wrap around at 32 bits. */
export function assertSame({ count, checksum }, expected, copies = 1) {
  const rows = expected.count * BigInt(copies);
  if (count !== rows) throw new Error(`The copy has ${count} rows instead of ${rows}.`);
  if (BigInt.asUintN(32, checksum - expected.checksum * BigInt(copies)) !== 0n)
    throw new Error('The copy has the right row count but other values.');
}

export function toFingerprint([count, checksum]) {
  return { count: BigInt(count), checksum: BigInt(checksum ?? 0) };
}
