import { gzipSync } from 'node:zlib';
import { parquetMetadata } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { serializeTCompactProtocol } from 'hyparquet-writer/src/thrift.js';
import { expect, test } from 'vitest';
import { parquetOf } from '../../support/duckdb.js';
import { readParquet, writeParquet } from './helpers.js';

const MAGIC = Buffer.from('PAR1');
const { bytes: SOUND } = await writeParquet([['1'], ['2']], ['long'], { compress: 'none' });

const footerStart = (bytes) => bytes.length - 8 - bytes.readUInt32LE(bytes.length - 8);

function withFooter(footer, length = footer.length) {
  const trailer = Buffer.from('....PAR1');
  trailer.writeUInt32LE(length);
  return Buffer.concat([MAGIC, footer, trailer]);
}

/** The sound file with other metadata, and maybe other pages. */
function edited(edit, pages = SOUND.subarray(MAGIC.length, footerStart(SOUND))) {
  const metadata = parquetMetadata(new Uint8Array(SOUND).buffer);
  const chunk = metadata.row_groups[0].columns[0].meta_data;
  chunk.total_compressed_size = BigInt(pages.length);
  edit(chunk, metadata);
  const writer = new ByteWriter();
  writeMetadata(writer, metadata);
  return Buffer.concat([MAGIC, pages, writer.getBytes(), MAGIC]);
}

function withPage(
  body,
  { codec = 'UNCOMPRESSED', size = body.length, stored = body.length, count = 2, type = 0 },
) {
  const header = new ByteWriter();
  serializeTCompactProtocol(header, {
    field_1: type,
    field_2: size,
    field_3: stored,
    [type === 0 ? 'field_5' : 'field_7']: { field_1: count, field_2: 0, field_3: 3, field_4: 3 },
  });
  return edited((chunk) => (chunk.codec = codec), Buffer.concat([header.getBytes(), body]));
}

const HUGE = 2 ** 31 - 1;
const FILLER = Buffer.alloc(20);

test.each([
  ['text', Buffer.from('id,name\n1,a\n'), 'does not start with PAR1'],
  ['an ORC file', Buffer.from('ORC\x11\0\0\x0a\x06'), 'it is an ORC file'],
  ['an encrypted file', Buffer.from('PARE....PARE'), 'it is encrypted'],
  ['a cut file', SOUND.subarray(0, -1), 'cut short or still being written'],
  ['a footer longer than the file', withFooter(FILLER, 2 ** 32 - 1), 'claims 4294967295 bytes'],
  ['a footer with a list of billions', withFooter(Buffer.from('29fcffffffff07', 'hex')), 'footer is damaged'],
  ['a footer nested without end', withFooter(Buffer.alloc(100_000, 0x1c)), 'damaged or too large'],
  ['a row count that is off', edited((_, file) => file.num_rows++), 'do not add up'],
  [
    'trillions of rows that are not there',
    edited((chunk, file) => (chunk.num_values = file.num_rows = file.row_groups[0].num_rows = 2n ** 50n)),
    'a page is missing',
  ],
  ['a column past the end', edited((chunk) => (chunk.total_compressed_size = 2n ** 60n)), 'outside the file'],
  ['LZO', edited((chunk) => (chunk.codec = 'LZO')), 'the codec LZO is not supported'],
  ['a page past the end', withPage(FILLER, { stored: HUGE }), 'past the end of its column'],
  [
    'a page that claims 2 GiB',
    withPage(FILLER, { codec: 'ZSTD', size: HUGE }),
    'a page needs 2147483647 bytes',
  ],
  [
    'snappy that claims 2 GiB',
    withPage(Buffer.from('ffffffff07', 'hex'), { codec: 'SNAPPY' }),
    'not have the size',
  ],
  [
    'gzip that is longer than stated',
    withPage(gzipSync(Buffer.alloc(1e6)), { codec: 'GZIP' }),
    'not have the size',
  ],
  ['a page without its levels', withPage(Buffer.of(1), {}), 'a page ends before its values do'],
  ['a page of billions of values', withPage(FILLER, { count: HUGE }), 'more values than the footer'],
  [
    'a dictionary of billions of values',
    withPage(FILLER, { type: 2, count: HUGE }),
    'fewer values than it states',
  ],
])('%s is refused by name', async (_, bytes, cause) => {
  await expect(readParquet(bytes)).rejects.toThrow(new RegExp(`^in\\.parquet.*${cause}`));
});

test('a file cut anywhere is refused', async () => {
  for (let length = 1; length < SOUND.length; length++)
    await expect(readParquet(SOUND.subarray(0, length))).rejects.toThrow(/^in\.parquet cannot be read/);
});

/** Gives the rows, or the error, of the file with one byte after another changed. */
async function* outcomes(bytes, end, masks, step = 1) {
  for (let at = 0; at < end; at += step) {
    const damaged = Buffer.from(bytes);
    damaged[at] ^= masks[at % masks.length];
    const outcome = await readParquet(damaged).catch((error) => ({ error }));
    if (outcome.error) expect(outcome.error.message, `byte ${at}`).toMatch(/^in\.parquet/);
    yield outcome;
  }
}

test.each([1, 0x80, 0xff])(
  'no page of ours gives other values once a byte is changed by %i',
  async (mask) => {
    const { rows } = await readParquet(SOUND);
    let refused = 0;
    for await (const outcome of outcomes(SOUND, footerStart(SOUND), [mask])) {
      if (outcome.error) refused++;
      else expect(outcome.rows).toEqual(rows);
    }
    expect(refused).toBeGreaterThan(footerStart(SOUND) * 0.8);
  },
);

test.each([
  'compression uncompressed',
  'compression uncompressed, parquet_version v2',
  'compression zstd',
  'compression lz4_raw',
])('a file without checksums (%s) keeps its row count or is refused', async (options) => {
  const select = "select i, 'n' || i, 'same', i * 0.5, [i, null] from range(12) t(i)";
  const bytes = await parquetOf(select, options);
  let refused = 0;
  for await (const { error, rows, dirty } of outcomes(bytes, bytes.length, [0xff, 1, 0x80], 5)) {
    if (error) refused++;
    else expect(rows.length + dirty.length).toBe(12);
  }
  expect(refused).toBeGreaterThan(bytes.length / 20);
});

test('a file without bytes or without rows is empty', async () => {
  expect((await readParquet(Buffer.of())).rows).toEqual([]);
  expect(await readParquet(await parquetOf('select 1 as id where false'))).toMatchObject({
    rows: [],
    names: ['id'],
  });
});

test('a footer that leaves its total of rows at 0 is read by its row groups', async () => {
  const [stated, unstated] = [edited(() => {}), edited((_, file) => (file.num_rows = 0n))];
  const { rows } = await readParquet(stated);
  expect([rows.length > 0, (await readParquet(unstated)).rows]).toEqual([true, rows]);
});
