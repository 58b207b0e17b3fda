import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJob } from '../../../src/config/parse.js';
import { learnSecrets, maskedText } from '../../../src/config/tree-secrets.js';
import { isSecretName, Secrets } from '../../../src/log/secrets.js';

function knowing(...values) {
  const secrets = new Secrets();
  for (const value of values) secrets.add(value);
  return secrets;
}

test('tells secret names from others', () => {
  const secret = [
    'password',
    'trustStorePassword',
    'pasword',
    'accessKey',
    'DB_PASS',
    'pwd',
    'api_key',
    'fs.s3a.access.key',
    'fs.azure.account.key.shop',
    '*user',
  ];
  expect(secret.filter((name) => !isSecretName(name))).toEqual([]);
  expect(['username', 'splitPk', 'bypass', 'key', 'path'].filter(isSecretName)).toEqual([]);
});

test.each([
  [['Plum-4471'], 'xPlum-4471x, Plum-4471', 'x******x, ******'],
  [['a"b c\\d'], 'a"b c\\d a\\"b c\\\\d a%22b%20c%5Cd', '****** ****** ******'],
  [['secret', 'secret-two'], 'secret-two', '******'],
  [['abcdef', 'defghi'], 'abcdefghi', '******'],
  [['12'], "3120 '12'", "3120 '******'"],
  [['', ' ', '${pw}'], 'a ${pw}', 'a ${pw}'],
  [['lone\uD800one'], 'lone\uD800one', '******'],
])('%j in %j', (values, text, masked) => expect(knowing(...values).mask(text)).toBe(masked));

test('no secret survives masking', () => {
  const secret = fc.string({ minLength: 6 }).filter((text) => /\w/.test(text) && !text.startsWith('${'));
  fc.assert(
    fc.property(secret, fc.array(fc.string(), { minLength: 2 }), (value, around) => {
      expect(knowing(value).mask(around.join(value))).not.toContain(value);
    }),
    { seed: 1 },
  );
});

test('a secret as long as a key file is masked', () => {
  const key = Array.from({ length: 50_000 }, (_, index) => index).join('');
  expect(knowing(key).mask(`key ${key}.`)).toBe('key ******.');
});

test.each([
  'http://ann:Plum-4471@host/job',
  'jdbc:mysql://host/db?user=a&password=Plum-4471&useSSL=true',
  'jdbc:mysql://host/db?trustCertificateKeyStorePassword=Plum%2D4471',
  'jdbc:sqlserver://host;password=Plum-4471;user=a',
  'jdbc:sqlserver://host:1433;user=a@b; password = {Plum-4471};encrypt=true',
  'jdbc:oracle:thin:ann/Plum-4471@host:1521:ORCL',
  'jdbc:oracle:thin:ann/"Plum-4471"@//host/shop',
  'jdbc:oracle:thin:@(DESCRIPTION=(SECURITY=(WALLET_PASSWORD=Plum-4471)))',
  'https://host/job?access_token=Plum-4471',
])('learns the secret in %s', (url) => {
  const secrets = new Secrets();
  secrets.addFromUrl(url);
  expect(secrets.mask(url)).not.toMatch(/Plum|4471/);
  expect(secrets.mask('host refused Plum-4471')).toBe('host refused ******');
});

test.each(['&', '&amp;'])('what follows %s in a password is masked where it passes for an option', (sign) => {
  const secrets = new Secrets();
  secrets.addFromUrl(`jdbc:mysql://db/shop?password=Plum${sign}Quince`);
  expect(secrets.mask('The option Quince is ignored.')).toBe('The option ****** is ignored.');
});

test('the echo hides secrets and their length, and keeps numbers exact', () => {
  const tree = parseJob('{password:123456, pwd:"", sql:["by 123456"], n:1.50, on:true}', { source: 'job' });
  const secrets = new Secrets();
  learnSecrets(tree, secrets);
  expect(maskedText(tree, secrets)).toBe(
    '{"password":"******","pwd":"******","sql":["by ******"],"n":1.50,"on":true}',
  );
  expect(secrets.maskJson({ count: 123456, text: ['123456'] })).toEqual({ count: 123456, text: ['******'] });
});

test.each([
  ['jdbc:mysql://etl:Plum/Pear@db/shop', 'jdbc:mysql://etl:******@db/shop'],
  [
    'jdbc:mysql://db/shop?password=Plum Pear&Fig&useSSL=true',
    'jdbc:mysql://db/shop?password=******&useSSL=true',
  ],
  [
    'kafka://k?sasl.jaas.config=a.B required password="Plum";&client.id=c',
    'kafka://k?sasl.jaas.config=******&client.id=c',
  ],
  ['jdbc:mysql://db:3306/shop?user=etl@db', 'jdbc:mysql://db:3306/shop?user=etl@db'],
])('a password that nobody escaped is masked whole in %s', (url, masked) => {
  const secrets = new Secrets();
  secrets.addFromUrl(url);
  expect(secrets.mask(url)).toBe(masked);
});

test.each([
  ['its start', (secret) => `near '${secret.slice(0, 80)}' at line 1`, "near '******' at line 1"],
  ['a short start', (secret) => `create user u by '${secret.slice(0, 7)}…`, "create user u by '******…"],
  ['its end', (secret) => `near '${secret.slice(-7)}'' at line 1`, "near '******'' at line 1"],
  [
    'its middle, as a name',
    (secret) => `no column "${secret.slice(9, 72).toLowerCase()}"`,
    'no column "******"',
  ],
])('a secret is masked where a message quotes %s', (_, quote, masked) => {
  const secret = Array.from({ length: 32 }, (_, index) => `K${index + 10}`).join('');
  const secrets = new Secrets();
  secrets.add(secret);
  expect(secrets.mask(quote(secret))).toBe(masked);
});

test.each(["create user u identified by 'Plum-4471'", "ALTER ROLE u PASSWORD 'Plum-4471'"])(
  'the password in %s is a secret',
  (sql) => {
    const secrets = new Secrets();
    secrets.addFromSql(sql);
    expect(secrets.mask(sql)).toBe(sql.replace('Plum-4471', '******'));
  },
);
