import assert from 'node:assert/strict';
import { BatchCodec } from '../../../src/file-channel/log/batch-codec.js';
import { BatchBuilder } from '../../../src/record/batch-builder.js';
import { join } from '../encodings.js';
import { mutate, wrongNumber } from '../mutate.js';
import { assertRows, attempt } from '../oracle.js';

const codec = new BatchCodec();

/** Frames have checksums, so this is what would get past one by chance, or come from a faulty writer. */
export function make(random) {
  const shape = random.shape();
  const { width, rowCount } = shape;
  const schema = random.list(width, width, (index) => ({ name: `c${index}`, type: 'bytes' }));
  const builder = new BatchBuilder(schema, 1000);
  // Cells adjoin, have bytes between them, or lie anywhere before.
  const spans = random.table(shape, (text) => {
    if (text === null) return [-1, -1];
    const gap = random.pick([0, 0, 1, 1, 3]);
    const bytes = join(random.bytes(gap), text);
    const start = builder.byteLength + gap;
    builder.append(bytes, 0, bytes.length);
    const end = builder.byteLength;
    const from = random.chance(0.1) ? random.below(start + 1) : start;
    return [from, from + end - start];
  });
  for (const row of spans) {
    for (const span of row) builder.addSpan(...span);
    builder.endRow();
  }
  const batch = builder.finish();
  const { note, data } = codec.encode(batch);
  const input = { note, rowCount, bytes: join(data) };
  const rows = [...batch.rows()];
  batch.memory.release();
  const wrong = (right) => Number(BigInt.asUintN(32, wrongNumber(random, right)));
  const damage = random.pick([
    () => ({ rows }),
    () => ({ bytes: join(data[0], mutate(random, Buffer.from(data[1]))) }),
    () => ({ rowCount: wrong(rowCount) }),
    () => ({ note: { ...note, textBytes: wrong(note.textBytes) } }),
  ]);
  return { ...input, ...damage() };
}

export async function check({ note, rowCount, bytes, rows }) {
  const { value: batch, error } = await attempt(() =>
    codec.decode(note, rowCount, bytes.length, (into) => bytes.copy(into)),
  );
  if (rows) assert.ifError(error);
  if (!batch) return 'refused';
  if (rows) assertRows([...batch.rows()], rows);
  for (let at = 0; at < rowCount * note.schema.length * 2; at += 2) {
    const [start, end] = batch.offsets.subarray(at, at + 2);
    const isInside = start >= 0 && start <= end && end <= Math.min(note.textBytes, bytes.length);
    assert(isInside || (start === -1 && end === -1), "a cell lies in another batch's memory");
  }
  batch.memory.release();
  return 'read';
}
