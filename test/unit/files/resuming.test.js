import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { Bookmark } from '../../../src/sdk/files/read/bookmark.js';
import { memoryFiles } from './helpers.js';

/** Reads one record at a time. Gives each with its line and the position after it. */
async function readFrom(from, content, options, { name = 'in', chunkSize } = {}) {
  const { texts, files } = await memoryFiles({ [name]: content }, options, chunkSize);
  const bookmark = await Bookmark.create(from, 1);
  const records = [];
  for await (const batch of texts.read(files[0], () => {}, undefined, bookmark)) {
    expect(batch.rowCount).toBeLessThanOrEqual(1);
    const position = JSON.parse(JSON.stringify(batch.position));
    if (batch.rowCount > 0) records.push({ row: batch.row(0), line: batch.origin(0).line, position });
    batch.memory.release();
  }
  expect(bookmark.contentId).toBe(await texts.contentId(files[0]));
  return records;
}

const CSV = 'a,b\r\n😀,"x\r\ny"\r\n\r\n\uFEFF𠮷,é\r\n"""",中\r\nlast,😀';
const BY_NAME = { column: [{ name: 'b' }, { name: 'a' }] };

test.each([
  ['UTF-8 with a BOM', `\uFEFF${CSV}`, BY_NAME],
  ['CR alone', CSV.replaceAll('\r\n', '\r'), BY_NAME],
  ['UTF-16', Buffer.from(`\uFEFF${CSV}`, 'utf16le'), { ...BY_NAME, encoding: 'UTF-16' }],
  ['GB18030', iconv.encode(CSV, 'gb18030'), { ...BY_NAME, encoding: 'GB18030' }],
  ['Shift-JIS', iconv.encode('表,1\nソ,2\n能,3\n十,4\n', 'shift_jis'), { encoding: 'Shift_JIS' }],
  ['gzip', gzipSync(CSV), { ...BY_NAME, compress: 'gzip' }],
  ['lines under a title', 'title\n😀\n\n𠮷\nx\n', { fileFormat: 'line', skipLines: 1 }],
  ['JSON Lines', '{"a":"😀"}\n{"a":2}\r\n\n{"a":null}\n{"a":"z"}', { fileFormat: 'jsonl' }],
])('%s resumes after every record, wherever its chunks end', async (_, content, options) => {
  const all = await readFrom(undefined, content, options);
  expect(all).toHaveLength(4);
  for (const chunkSize of [2, 3, 5, 7, 1000]) {
    const stops = await readFrom(undefined, content, options, { chunkSize });
    for (const [index, { position }] of stops.entries()) {
      const rest = await readFrom(position, content, options, { chunkSize: 2 + (chunkSize % 5) });
      const plain = (records) => records.map(({ row, line }) => [row, line]);
      expect(plain(rest)).toEqual(plain(all.slice(index + 1)));
    }
  }
});

test.each([
  ['a changed byte', 'a\nB\nc\n'],
  ['a shorter file', 'a\n'],
  ['an empty file', ''],
  ['a last record that has grown', 'a\nbb\n'],
])('a position is refused in %s', async (_, content) => {
  const { position } = (await readFrom(undefined, 'a\nb', {})).at(-1);
  await expect(readFrom(position, content, {})).rejects.toThrow('is not the file that was loaded in part');
});

test('rows may follow a last record that had no line break', async () => {
  const { position } = (await readFrom(undefined, 'a\nb', {})).at(-1);
  expect((await readFrom(position, 'a\nb\r\nc', {})).map(({ row }) => row)).toEqual([['c']]);
});
