// Only parses. Nothing connects, and the one file that an option names does not exist.

import assert from 'node:assert/strict';
import { parseUrl as clickhouse } from '../../../plugins/clickhouse/jdbc-url.js';
import { parseJdbcUrl as mysql } from '../../../plugins/mysql/jdbc-url.js';
import { parseJdbcUrl as postgresql } from '../../../plugins/postgresql/jdbc-url.js';
import { parseJdbcUrl as sqlite } from '../../../plugins/sqlite/jdbc-url.js';
import { Secrets } from '../../../src/log/secrets.js';
import { mutateText } from '../mutate.js';
import { attempt, orUndefined } from '../oracle.js';

/** The halves of a password, between which signs are put. */
const HALVES = ['Zq7Xw9', 'Kp3Vy5'];
const SIGNS = [...':/@?&;=,#%[]( \\$+', '%2F', '%zz', '&amp;', '://'];
const OPTIONS = {
  mysql: [
    'useSSL=false',
    'sslMode=VERIFY_CA',
    'connectTimeout=5',
    'tlsVersions=TLSv1.2',
    'trustStore=none.pem',
  ],
  postgresql: ['ssl=true', 'sslmode=require', 'socketTimeout=5', 'currentSchema=a,b', 'sslrootcert=none.pem'],
  clickhouse: ['ssl=true', 'ssl=false', 'amp;ssl=true', 'socket_timeout=5', 'custom_settings=a=1,b=2'],
  sqlite: ['journal_mode=wal', 'busy_timeout=5', 'foreign_keys=on', 'synchronous=off'],
};
const PARSERS = { mysql, postgresql, clickhouse, sqlite: (url, _, log) => [sqlite(url, log)] };

export function make(random) {
  const kind = random.pick(Object.keys(PARSERS));
  const damaged = (text) =>
    random.chance(0.3)
      ? mutateText(random, text, [...SIGNS, '9', '99999', random.pick(SIGNS).repeat(5000)])
      : text;
  const place = kind === 'sqlite' ? 'option' : random.pick(['login', 'option', 'semicolon']);
  const scheme = damaged(`jdbc:${kind}`);
  // An & before an = starts another option, whatever was meant.
  const signs = random.text(2, SIGNS).replace(place === 'semicolon' ? /&/g : /&(?=.*=)/g, '');
  const password = HALVES.join(scheme === `jdbc:${kind}` ? signs : '');
  const hosts = random.list(1, 2, () => random.pick(['db', 'db:3307', '[::1]:9', '127.0.0.1'])).join();
  const options = random.list(0, 3, () => damaged(random.pick(OPTIONS[kind])));
  const login = place === 'login' ? `etl:${password}@` : '';
  const start =
    kind === 'sqlite' ? damaged('file:shop.db') : `//${login}${damaged(hosts)}/${damaged('shop')}`;
  const query = [...options, ...(place === 'option' ? [`password=${password}`] : [])].join('&');
  const url = `${scheme}:${start}${place === 'semicolon' ? `;password=${password}` : ''}?${query}`;
  return { kind, url };
}

export async function check({ kind, url }) {
  const said = [];
  const log = { warn: (message) => said.push(message) };
  const { value, error } = await attempt(() => PARSERS[kind](url, { username: 'etl' }, log));
  const secrets = new Secrets();
  secrets.addFromUrl(url);
  // The URL, the address and the database's name appear in logs and in the server's errors.
  const shown = [
    url,
    ...said,
    error?.message,
    ...(value ?? []).flatMap(({ address, database }) => [address, database]),
  ];
  const text = secrets.mask(shown.join('\n'));
  assert(
    !HALVES.some((half) => text.includes(half)),
    `a password shows\n${url.slice(0, 200)}\n${text.slice(0, 300)}`,
  );
  if (!value) return 'refused';
  for (const { port = 1 } of value) assert(Number.isInteger(port) && port > 0 && port < 65536);
  const standard =
    value.length === 1 && !url.includes('#') && orUndefined(() => new URL(url.trim().slice(5)));
  if (kind !== 'sqlite' && standard?.port) assert.equal(value[0].port, Number(standard.port));
  if (kind === 'clickhouse' && standard) {
    const ssl = new URLSearchParams(standard.search.replaceAll('&amp;', '&')).getAll('ssl').at(-1);
    if (ssl === 'true') assert.match(value[0].origin, /^https:/, 'it would connect without TLS');
  }
  return 'read';
}
