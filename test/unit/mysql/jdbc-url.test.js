import { expect, test } from 'vitest';
import { parseJdbcUrl } from '../../../plugins/mysql/jdbc-url.ts';

function parse(url, login = { username: 'u' }) {
  const warnings = [];
  const endpoints = parseJdbcUrl(url, login, { warn: (message) => warnings.push(message) });
  return { ...endpoints[0], addresses: endpoints.map(({ address }) => address), warnings };
}

test.each([
  [
    'jdbc:mysql://db.example',
    { addresses: ['db.example:3306'], database: undefined, connectTimeoutMs: 15000 },
  ],
  [' jdbc:mariadb://[::1]:3307/a%20b ', { host: '::1', addresses: ['[::1]:3307'], database: 'a b' }],
  ['jdbc:mysql:loadbalance://a:1,b/d', { addresses: ['a:1', 'b:3306'] }],
  [
    'jdbc:mysql:///d?connectTimeout=5&amp;socketTimeout=7',
    { host: 'localhost', connectTimeoutMs: 5, socketTimeoutMs: 7 },
  ],
  ['jdbc:mysql://h/d?useUnicode=true&characterEncoding=gbk&serverTimezone=GMT%2B8', { warnings: [] }],
  ['jdbc:mysql://h/d?useCompression=true', { warnings: [expect.stringContaining('useCompression')] }],
  ["jdbc:mysql://h/d?sessionVariables=a=1,b='x'", { statements: ["SET SESSION a=1,b='x'"] }],
  ['jdbc:mysql:replication://a,b/d', { addresses: ['a:3306'] }],
  ['jdbc:mysql://h/d?connectionCollation=utf8_bin', { collation: 'utf8mb4_bin' }],
  ['jdbc:mysql://h/d?maxRows=0&padCharsWithSpace=false&sendFractionalSeconds=true', { warnings: [] }],
])('%s', (url, expected) => {
  expect(parse(url)).toMatchObject(expected);
});

test("the job's login wins over the URL's", () => {
  const url = 'jdbc:mysql://h/d?user=a&password=p%26=%';
  expect(parse(url, { username: 'b', password: 'q' })).toMatchObject({ user: 'b', password: 'q' });
  expect(parse('jdbc:mysql://a:p%40:q@h/d', {})).toMatchObject({ user: 'a', password: 'p@:q', host: 'h' });
  expect(() => parse('jdbc:mysql://h/d', {})).toThrow('username is missing');
});

test.each([
  ['', [false, false, false]],
  ['useSSL=false', undefined],
  ['useSSL=true', [true, true, true]],
  ['requireSSL=true', [true, true, true]],
  ['useSSL=true&verifyServerCertificate=true', [true, true, true]],
  ['useSSL=true&verifyServerCertificate=false', [true, false, false]],
  ['useSsl=true&trustServerCertificate=true', [true, false, false]],
  ['useSsl=true&disableSslHostnameVerification=true', [true, true, false]],
  ['verifyServerCertificate=false', [false, false, false]],
  ['sslMode=VERIFY_CA', [true, true, true]],
  ['sslMode=true', [true, true, true]],
  ['sslMode=REQUIRED&useSSL=true', [true, false, false]],
  ['sslMode=REQUIRED&verifyServerCertificate=true', [true, true, true]],
  ['useSSL=false&sslMode=verify_identity', [true, true, true]],
  ['useSsl=true&trustServerCertificate=false', [true, true, true]],
  ['sslMode=trust', [true, false, false]],
])('"%s" gives [required, verified, host checked] = %j', (options, expected) => {
  const { tls } = parse(`jdbc:mysql://h/d?${options}`);
  expect(tls && [tls.required, tls.ssl.rejectUnauthorized, tls.ssl.verifyIdentity]).toEqual(expected);
});

test.each([
  ['jdbc:postgresql://h/d', 'must look like'],
  ['jdbc:mysql://h:99999/d', 'port is not valid'],
  ['jdbc:mysql://h/d;useSSL=true', 'must follow a ?'],
  ['jdbc:mysql://u:a?secret@h/d', 'host or port is not valid'],
  ['jdbc:mysql://u:a@b/secret@h/d', 'its login has no clear end'],
  ['jdbc:mysql://u:a@b?secret@h/d', 'its login has no clear end'],
  ['jdbc:mysql://h/d?sslMode=yes', 'sslMode must be one of'],
  ['jdbc:mysql://h/d?useSSL=ture', 'must be true or false'],
  ['jdbc:mysql://h/d?useSSL=false&requireSSL=true', 'contradicts'],
  ['jdbc:mysql://h/d?socketTimeout=3s', 'whole number'],
  ['jdbc:mysql://h/d?tlsVersions=SSLv3', 'takes only'],
  ['jdbc:mysql://h/d?enabledSSLCipherSuites=X', 'concerns security'],
  ['jdbc:mysql://h/d?maxRows=10&localSocket=/s', /maxRows leaves rows out.*localSocket decides where/],
  ['jdbc:mysql://h/d?blobsAreStrings=true', 'changes values'],
  ['jdbc:mysql://h/d?connectionCollation=gbk_bin', 'a collation of utf8mb4'],
  ['jdbc:mysql://h/d?zeroDateTimeBehavior=null', 'must be convertToNull'],
  ['jdbc:mysql://h/d?forceConnectionTimeZoneToSession=true', "Java's own zone"],
  ['jdbc:mysql://h/d?serverSslCert=no-such.pem', 'cannot be read'],
])('%s is refused', (url, message) => {
  expect(() => parse(url)).toThrow(message);
});

test('a URL that cannot be parsed is shown without its password', () => {
  for (const url of ['jdbc:mysq://u:Plum@h/d', 'mysql://h/d?password=Plum', 'jdbc:mysql://h:x/d;pwd=Plum']) {
    expect(() => parse(url)).toThrow(/^(?!.*Plum)cannot use the jdbcUrl/);
  }
});
