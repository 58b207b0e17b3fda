import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDefines } from '../../../src/cli/defines.js';

const raw = String.raw;
const parse = (text) => Object.fromEntries(parseDefines(text, '-p', false));

test.each([
  [`-Dfrom='2025-04-01 06:00:00' -Dtag=a=b`, { from: '2025-04-01 06:00:00', tag: 'a=b' }],
  [`-Dwhere="a='x' and b>1"`, { where: "a='x' and b>1" }],
  [`-Dday="'2025-04-01'" -Djson='{"a": 1}'`, { day: "'2025-04-01'", json: '{"a": 1}' }],
  [`"-Da=x y" '-Db=z'`, { a: 'x y', b: 'z' }],
  [`-Da='x -Db=1' -Dc='n - 1'`, { a: 'x -Db=1', c: 'n - 1' }],
  [`-Da='x y'z`, { a: 'x yz' }],
  [raw`-Dx=a\ b -Dy=2025-04-01' '06:00`, { x: 'a b', y: '2025-04-01 06:00' }],
  [
    raw`-Da="say \"hi\" for \$5" -Db='it'\''s' -Dc='it'"'"'s'`,
    { a: 'say "hi" for $5', b: "it's", c: "it's" },
  ],
  [raw`-Dcols=\"a\",\"b\" -Durl=db?a=1\&b=2`, { cols: '"a","b"', url: 'db?a=1&b=2' }],
  [`-Dids='a','b c' -Dcols="a", "b"`, { ids: "'a','b c'", cols: '"a", "b"' }],
  [`-Dw='city='New York' and age>1' -Dn=1`, { w: "city='New York' and age>1", n: '1' }],
  [
    `-Da=O'Brien -Db=D'Arcy -Dc=status='new' -Dd=5"`,
    { a: "O'Brien", b: "D'Arcy", c: "status='new'", d: '5"' },
  ],
  ['-Da=pa$$w0rd -Db="$HOME `id`" -Dc=a&b;c*', { a: 'pa$$w0rd', b: '$HOME `id`', c: 'a&b;c*' }],
  [
    raw`-Da=C:\new\ -Db="C:\a b\" -Dc=\\host\d+ -Dd='\$\"'`,
    { a: 'C:\\new\\', b: 'C:\\a b\\', c: raw`\\host\d+`, d: raw`\$\"` },
  ],
  [`-Da= -Db='' -Dc -Dd.e-f=世界`, { a: '', b: '', c: '', 'd.e-f': '世界' }],
  [`\n -Da='1\n2' \\\n\t-Db=2 -Db=3 `, { a: '1\n2', b: '3' }],
  ['-Xmx2g -Da=1', { a: '1' }],
  ['', {}],
])('%s', (text, defines) => expect(parse(text)).toEqual(defines));

test.each([
  ['shlex.quote', (value) => `'${value.replaceAll("'", `'"'"'`)}'`],
  ['backslash quoting', (value) => `'${value.replaceAll("'", raw`'\''`)}'`],
])('any value survives %s', (_, quote) => {
  const value = fc.string({ unit: fc.constantFrom(...`'"\\$ ,=a\n`, ' -D') });
  fc.assert(
    fc.property(
      value,
      value,
      (a, b) => void expect(parse(`-Da=${quote(a)} -Db=${quote(b)}`)).toEqual({ a, b }),
    ),
    { seed: 1, numRuns: 2000 },
  );
});

test.each([
  ['day=1', 'at its start'],
  ['-D day=1', 'at its start'],
  ['-Dpw=Plum 4471', 'after -Dpw'],
  ["-Dpw='Plum 4471", 'after -Dpw'],
  ["-Dpw=a='Plum 4471'", 'after -Dpw'],
])('refuses %s without showing the value', (text, place) => {
  expect(() => parse(text)).toThrow(`-p has a word ${place} that is not -Dname=value`);
  expect(() => parse(text)).not.toThrow(/Plum|4471/);
});

test('--jvm keeps only its defines', () => {
  const flags = `-server -Xms1G -XX:OnError="kill -9 %p" -Da='x y' -verbose:gc "-Dfile.encoding=UTF-8"`;
  expect(parseDefines(flags, '--jvm', true)).toEqual([
    ['a', 'x y'],
    ['file.encoding', 'UTF-8'],
  ]);
});
