import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { findCharset } from '../../../src/sdk/files/text/charset.js';
import { toUtf8 } from '../../../src/sdk/files/text/transcode.js';

const SEEDED = { seed: 29, numRuns: 150 };
const ENCODINGS = ['GBK', 'GB18030', 'Big5', 'Shift_JIS', 'EUC-JP', 'windows-1252', 'VISCII', 'UTF-16LE'];
const texts = fc
  .array(
    fc.constantFrom(
      'a',
      '1,',
      'plain text\n',
      '\\',
      '\x02',
      'é',
      '€',
      '亅',
      '許',
      '上',
      'ｱ',
      'Ê̄',
      '𠮷',
      '\uFFFD',
    ),
    {
      size: 'medium',
    },
  )
  .map((pieces) => pieces.join(''));

async function transcoded(chunks, charset) {
  const pieces = [];
  for await (const piece of toUtf8(chunks, charset)) pieces.push(piece);
  return Buffer.concat(pieces).toString('hex');
}

describe.each(ENCODINGS)('the character tables of %s', (encoding) => {
  test('encode as the library does', () => {
    const { foreign } = findCharset(encoding);
    fc.assert(
      fc.property(texts, (text) => {
        for (const sample of [text, [...text].filter(foreign.holds).join('')])
          expect(foreign.encode(Buffer.from(sample))).toEqual(iconv.encode(sample, encoding));
      }),
      SEEDED,
    );
  });

  test('decode as the library does, with bad bytes and in any chunks', async () => {
    const charset = findCharset(encoding);
    const plain = { ...charset, foreign: { ...charset.foreign, table: undefined } };
    // Random bytes at the start might pass for a byte-order mark.
    const head = iconv.encode('xé上\n', encoding);
    const noise = fc.uint8Array({ maxLength: 2 });
    await fc.assert(
      fc.asyncProperty(
        texts,
        noise,
        texts,
        fc.integer({ min: 1, max: 9 }),
        async (before, bad, after, size) => {
          const bytes = Buffer.concat([iconv.encode(before, encoding), bad, iconv.encode(after, encoding)]);
          const chunks = [head];
          for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
          const outcome = (chosen) => transcoded(chunks, chosen).catch(({ message }) => message);
          expect(await outcome(charset)).toBe(await outcome(plain));
        },
      ),
      SEEDED,
    );
  });
});
