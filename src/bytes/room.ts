/** Returns `length` if so many bytes fit. A typed array drops a write past its end in silence, so ask after a run of them. */
export function withinRoom(bytes: Uint8Array, length: number): number {
  if (length > bytes.length) throw new Error(`${length} bytes were written to a buffer of ${bytes.length}`);
  return length;
}
