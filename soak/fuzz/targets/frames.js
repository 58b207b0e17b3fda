import assert from 'node:assert/strict';
import { crc32 } from 'node:zlib';
import { HEADER_BYTES, MAGIC } from '../../../src/file-channel/log/frame.js';
import { Inspector } from '../../../src/file-channel/log/inspect.js';
import { FlakyDisk } from '../../../test/unit/channel/flaky-disk.js';
import { idsIn, openLog, placeOn, put } from '../../../test/unit/channel/helpers.js';
import { join, littleEndian } from '../encodings.js';
import { mutate, overwrite, wrongNumber } from '../mutate.js';
import { attempt } from '../oracle.js';

/** The place and size of each number in a header. */
const FIELDS = [
  [8, 1],
  [9, 1],
  [16, 6],
  [22, 6],
  [28, 6],
  [34, 6],
  [40, 4],
  [44, 4],
];

/** A header that says something else, under a checksum that fits. */
function resealed(random, bytes) {
  const starts = [];
  for (let at = -1; (at = bytes.indexOf(MAGIC, at + 1)) >= 0;) starts.push(at);
  const changed = join(bytes);
  const header = changed.subarray(random.pick(starts)).subarray(0, HEADER_BYTES);
  const [at, size] = random.pick(FIELDS);
  littleEndian(wrongNumber(random, header.readUIntLE(at, size)), size).copy(header, at);
  header.writeUInt32LE(crc32(header.subarray(8)), 4);
  return changed;
}

export async function make(random) {
  const disk = new FlakyDisk(random.next);
  const log = await openLog(disk);
  const ids = random.list(1, 12, (index) => index);
  for (const id of ids) await put(log, id);
  await log.close();
  const [path, file] = random.pick([...disk.live]);
  const isForged = path.endsWith('.log') && random.chance(0.5);
  file.bytes = (isForged ? resealed : random.pick([mutate, overwrite]))(random, file.bytes);
  return { disk, ids, path, isForged };
}

async function backlog(disk) {
  const log = await openLog(disk);
  const ids = await idsIn(log);
  await log.close();
  return ids;
}

/** All frames come back, or the damage is reported and the log works again after a repair. */
export async function check({ disk, ids, isForged }) {
  const { value, error } = await attempt(() => backlog(disk));
  // With a checksum that fits, a frame can be turned into any other.
  if (value && !isForged) assert.deepEqual(value, ids);
  if (value) return 'read';
  assert.equal(error.code, 'CHANNEL');
  const inspector = new Inspector(placeOn(disk));
  const { damage } = inspector.verify();
  if (isForged) return 'refused';
  assert(damage.length > 0, 'verify finds nothing in a log that cannot be read');
  await inspector.patch(damage.map(({ flaw }) => flaw));
  inspector.close();
  const left = (await backlog(disk)).filter((id) => id !== 'gap');
  assert.deepEqual(
    left,
    ids.filter((id) => left.includes(id)),
  );
  return 'refused';
}
