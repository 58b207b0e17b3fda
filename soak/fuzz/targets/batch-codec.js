import assert from 'node:assert/strict';
import { BatchCodec } from '../../../src/file-channel/log/batch-codec.js';
import { BatchBuilder } from '../../../src/record/batch-builder.js';
import { join, mutate, wrongNumber } from '../mutate.js';
import { assertRows, attempt } from '../oracle.js';

const codec = new BatchCodec();

/** Frames have checksums, so this is what would get past one by chance, or come from a faulty writer. */
export function make(random) {
  const schema = random.list(1, 4, (index) => ({ name: `c${index}`, type: 'bytes' }));
  const builder = new BatchBuilder(schema, 1000);
  builder.append(random.bytes(90), 0, 90);
  const rowCount = 1 + random.below(12);
  for (let row = 0; row < rowCount; row++) {
    for (let left = schema.length; left > 0; left--) {
      const start = random.below(45);
      builder.addSpan(...(random.chance(0.2) ? [-1, -1] : [start, start + random.below(45)]));
    }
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
