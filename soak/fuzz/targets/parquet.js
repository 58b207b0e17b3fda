import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { parquetMetadata, parquetReadObjects } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { join, littleEndian } from '../encodings.js';
import { mutate, overwrite, wrongNumber } from '../mutate.js';
import { assertRecords } from '../oracle.js';
import { outcomeOf, readFile } from './files.js';

const FILES = ['../../../out/fuzz/parquet/', '../../../test/fixtures/parquet/']
  .map((path) => new URL(path, import.meta.url))
  .flatMap((folder) =>
    readdirSync(folder).map((name) => ({ name, bytes: readFileSync(new URL(name, folder)) })),
  )
  .filter(({ name }) => !name.endsWith('.py'));
const SHAPED = FILES.filter(({ name }) => name.startsWith('shaped'));
const SAMPLES = FILES.filter((file) => !SHAPED.includes(file));
// No codec stands between the damage and our decoders in these, and no checksum.
const UNPACKED = SAMPLES.filter(({ name }) => /uncompressed|pages/.test(name));
const WORDS = ['BOOLEAN', 'INT32', 'INT64', 'INT96', 'DOUBLE', 'BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'];
const REPETITIONS = ['REQUIRED', 'OPTIONAL', 'REPEATED'];

const arrayBuffer = (bytes) => new Uint8Array(bytes).buffer;

/** A sound footer that says something else. */
function rewrittenFooter(random, bytes) {
  const metadata = parquetMetadata(arrayBuffer(bytes));
  const [group] = metadata.row_groups;
  const [chunk, element] = [random.pick(group.columns).meta_data, random.pick(metadata.schema)];
  const small = (right = 0) => Number(BigInt.asIntN(32, wrongNumber(random, right)));
  const number = random.pick(['num_children', 'type_length', 'scale', 'precision']);
  const place = random.pick([
    'num_values',
    'total_compressed_size',
    'data_page_offset',
    'dictionary_page_offset',
  ]);
  random.pick([
    () => (element[number] = small(element[number])),
    () => (element.logical_type = { type: 'DECIMAL', precision: small(9), scale: small(2) }),
    () => (element.type = chunk.type = random.pick(WORDS)),
    () => (element.repetition_type = random.pick(REPETITIONS)),
    () => (element.converted_type = random.pick(['LIST', 'MAP', 'DECIMAL', 'INTERVAL', 'UTF8', 'DATE'])),
    () => (chunk[place] = wrongNumber(random, chunk[place] ?? 0)),
    () => (chunk.codec = random.pick(['UNCOMPRESSED', 'SNAPPY', 'LZ4', 'LZ4_RAW', 'ZSTD'])),
    () => (metadata.num_rows = group.num_rows = wrongNumber(random, group.num_rows)),
  ])();
  for (const { meta_data } of group.columns) delete meta_data.statistics;
  const writer = new ByteWriter();
  try {
    writeMetadata(writer, metadata);
  } catch {
    return rewrittenFooter(random, bytes);
  }
  return writer.getBytes();
}

export function make(random) {
  const { name, bytes } = random.pick(
    random.shape().isLarge ? SHAPED : random.chance(0.7) ? UNPACKED : SAMPLES,
  );
  const footerStart = bytes.length - 8 - bytes.readUInt32LE(bytes.length - 8);
  const [pages, footer] = [bytes.subarray(0, footerStart), bytes.subarray(footerStart, -8)];
  const layer = random.pick(['pages', 'pages', 'pages', 'footer', 'metadata']);
  if (layer === 'pages')
    return { name, layer, bytes: join(overwrite(random, pages), bytes.subarray(footerStart)) };
  if (layer === 'metadata')
    return { name, layer, bytes: join(pages, rewrittenFooter(random, bytes), 'PAR1') };
  const changed = mutate(random, footer);
  return { name, layer, bytes: join(pages, changed, littleEndian(changed.length, 4), 'PAR1') };
}

export async function check({ name, layer, bytes }) {
  const result = await readFile(bytes, { fileFormat: 'parquet' });
  if (!result.value || layer !== 'pages') return outcomeOf(result);
  const file = arrayBuffer(bytes);
  const { rows, dirty } = result.value;
  assert.equal(
    rows.length + dirty.length,
    Number(parquetMetadata(file).num_rows),
    'rows are lost or made up',
  );
  // hyparquet's own decoders are exact for these tables' types.
  const theirs =
    /^(0-uncompressed|shaped)/.test(name) && (await parquetReadObjects({ file }).catch(() => {}));
  const asText = (row) => Object.values(row).map((value) => (value === null ? null : String(value)));
  if (theirs) assertRecords(result.value, theirs.map(asText));
  return outcomeOf(result);
}
