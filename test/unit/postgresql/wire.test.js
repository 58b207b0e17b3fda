import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CopyFramer } from '../../../plugins/postgresql/copy-framer.ts';
import { parseJdbcUrl } from '../../../plugins/postgresql/jdbc-url.ts';
import { syntax } from '../../../plugins/postgresql/syntax.ts';
import { TabLineDecoder } from '../../../src/sdk/sql/network/text-decoders.ts';
import { wireRules } from '../../../plugins/postgresql/reader/wire-rules.ts';

const ESCAPES = {
  '\\': '\\\\',
  '\t': '\\t',
  '\n': '\\n',
  '\r': '\\r',
  '\b': '\\b',
  '\f': '\\f',
  '\v': '\\v',
};

function message(code, text) {
  const bytes = Buffer.from(`${code}size${text}`);
  bytes.writeUInt32BE(bytes.length - 1, 1);
  return bytes;
}

test('rows and other messages come out whole, wherever the chunks end', () => {
  const cell = fc.option(fc.string({ unit: fc.constantFrom(...Object.keys(ESCAPES), ...'Né🚚abc') }));
  const property = fc.property(
    fc.array(fc.tuple(cell, cell, cell)),
    fc.infiniteStream(fc.integer({ min: 1, max: 40 })),
    (rows, sizes) => {
      const line = (row) =>
        row.map((text) => text?.replace(/./gs, (char) => ESCAPES[char] ?? char) ?? '\\N').join('\t');
      const stream = Buffer.concat([
        ...rows.flatMap((row) => [message('d', `${line(row)}\n`), message('N', 'note')]),
        message('c', ''),
      ]);
      const decoder = new TabLineDecoder(['a', 'b', 'c'].map((name) => ({ name, type: 'string' })));
      const others = [];
      const framer = new CopyFramer({
        rows: () => ({
          onRow: (...row) => decoder.add(...row),
          onMessages: (...run) => decoder.addMessages(...run),
        }),
        onMessage: (bytes) => others.push(Buffer.from(bytes)),
      });
      for (let at = 0; at < stream.length;)
        framer.push(Buffer.from(stream.subarray(at, (at += sizes.next().value))));
      expect([...decoder.take().rows()]).toEqual(rows);
      expect(others).toEqual([...rows.map(() => message('N', 'note')), message('c', '')]);
    },
  );
  fc.assert(property, { seed: 3, numRuns: 300 });
});

test.each([
  ['-$1,234.56', 2, '-1234.56'],
  ['1.234,56 €', 2, '1234.56'],
  ['(R 0,05)', 2, '-0.05'],
  ['￥1,235', 0, '1235'],
])('the money %s is read as its amount', (text, scale, amount) => {
  const [rule] = wireRules({ type: 'double', nativeType: 'money', scale });
  expect(rule(Buffer.from(text), 0, Buffer.byteLength(text))).toBe(amount);
});

test.each([
  ['jdbc:postgresql:shop', [{ address: 'localhost:5432', database: 'shop' }]],
  [
    'jdbc:postgresql://a,[::1]:7/x?socketTimeout=3',
    [{ address: 'a:5432', socketTimeoutMs: 3000 }, { address: '[::1]:7' }],
  ],
])('the URL %s', (url, endpoints) => {
  expect(parseJdbcUrl(url, { username: 'u' }, {})).toMatchObject(endpoints);
});

test('a semicolon inside any kind of quotes does not end a statement', () => {
  const sql = String.raw`select '\', E'\';', $f$;$$;$f$, "a;" # 1`;
  expect(syntax.tokensOf(sql).map(({ text }) => text)).not.toContain(';');
  expect(syntax.bare(`${sql}; -- done`)).toBe(sql);
});

test.each([
  [{ type: 'bytes' }, 'ab\\000'],
  [{ type: 'bytes' }, '\\x61z2'],
  [{ type: 'bool' }, 'yes'],
  [{ type: 'long', nativeType: 'bit' }, '12'],
])('%j is not made of the text %s', (column, text) => {
  expect(() => wireRules(column)[0](Buffer.from(text), 0, text.length)).toThrow('does not match its columns');
});

test.each(['a\tbc', '\\Nab\n'])('the line %j is not taken for two cells', (line) => {
  const decoder = new TabLineDecoder(['a', 'b'].map((name) => ({ name, type: 'string' })));
  expect(() => decoder.add(Buffer.from(line), 0, line.length)).toThrow('does not match its columns');
});
