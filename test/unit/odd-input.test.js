// The smallest cases of faults in the parsers of values, names and answers.

import { BSON } from 'mongodb';
import { expect, test } from 'vitest';
import { parseUrl } from '../../plugins/clickhouse/jdbc-url.ts';
import { parseValue } from '../../plugins/clickhouse/nested.ts';
import { entryOf, listFolder } from '../../plugins/hdfs/web/listing.ts';
import { fieldsOf } from '../../plugins/mongodb/bson.ts';
import { fromJsonList } from '../../plugins/postgresql/writer/arrays.ts';
import { elementsOf, fieldsOf as compositeFields } from '../../plugins/postgresql/writer/literals.ts';
import { listKeys } from '../../plugins/s3/listing.ts';
import { parseXml } from '../../plugins/s3/xml.ts';
import { optionsForUrl, parseUrl as parsePluginUrl } from '../../src/config/plugin-url.ts';
import { BadValue } from '../../src/record/convert.ts';
import { toJsonList } from '../../src/record/values/arrays.ts';
import { matching } from '../../src/sdk/files/find-files.ts';

const toArray = (text) => fromJsonList()(Buffer.from(text), 0, Buffer.byteLength(text), 0);

test("half of a surrogate pair in a list for PostgreSQL's array is dirty", () => {
  expect(() => toArray('["\\ud800"]')).toThrow(BadValue);
  expect(toArray('["\\ud83d\\ude9a"]')).toBe('{"🚚"}');
});

test.each(["'\\x41'", "'\\u00e9'", "'\\a'"])(
  '%s in a list for ClickHouse does not lose its backslash',
  (text) => {
    expect(() => parseValue(`[${text}]`)).toThrow(BadValue);
  },
);

test('an item of a list may have many megabytes', () => {
  const item = 'x'.repeat(12 << 20);
  const lengths = [
    toArray(`["${item}"]`).slice(2, -2),
    toJsonList(`{"${item}"}`).slice(2, -2),
    ...elementsOf(`{"${item}",${item}}`),
    ...compositeFields(`("${item}",${item})`),
    ...parseValue(`["${item}",'${item}']`),
  ].map(({ length }) => length);
  expect(lengths).toEqual(Array(8).fill(item.length));
});

test.each(['?a=1&amp;ssl=true', '?ssl=true ', '?ssl=%74rue'])('%j has ClickHouse reached by TLS', (query) => {
  const [{ origin }] = parseUrl(`jdbc:clickhouse://db/shop${query}`, {}, { warn() {} });
  expect(origin).toBe('https://db:8443');
});

test.each([
  ['a length below zero', 7, -7],
  ['a text without its end', 7, 1],
  ['an early end', 13, 0],
])('BSON with %s is dirty', (_, at, number) => {
  const bytes = Buffer.from(BSON.serialize({ a: 'x', b: 1 }));
  bytes.writeInt32LE(number, at);
  expect(() => fieldsOf(bytes, 0)).toThrow('the document is damaged');
});

test('the rest of a password with a raw @/ is not taken for a database', () => {
  expect(() => optionsForUrl({}, parsePluginUrl('postgres://etl:a@/b@db/shop'))).toThrow('no clear host');
  expect(optionsForUrl({}, parsePluginUrl('sqlite:///a@b.db')).get('url').text).toBe('sqlite:///a@b.db');
});

test('a pattern may have a question mark for each digit of a long id', () => {
  const files = ['csv', 'txt'].map((ending) => ({ path: `/${'a'.repeat(40)}.${ending}` }));
  expect(matching(files, `/${'?'.repeat(40)}.csv`)).toEqual([files[0]]);
});

test('an answer of WebHDFS that lacks a part is refused', async () => {
  const client = { retrying: { signal: new AbortController().signal }, ask: async () => ({}) };
  await expect(listFolder(client, '/in')).rejects.toThrow('/in is not described as WebHDFS does it');
  expect(() => entryOf('/a', { type: 'FILE', modificationTime: 1 })).toThrow('/a is not described');
});

test('an object without a key in a listing of S3 is refused', async () => {
  const client = { nameOf: String, ask: () => parseXml('<a><Contents><Size>1</Size></Contents></a>') };
  await expect(listKeys(client, 'in/').next()).rejects.toThrow(
    'the listing of in/ has an object without a key',
  );
});
