// What people write on the command line and in settings. Each value is spelled in some way, and must be read back.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { InvalidArgumentError } from 'commander';
import { fieldNamesOf, parseMessageType } from '../../../plugins/formats/common/message-type.js';
import { fileSettingsOf } from '../../../plugins/hdfs/file-settings.js';
import { parseDefines } from '../../../src/cli/defines.js';
import { parseDuration } from '../../../src/cli/flags.js';
import { JobCalendar } from '../../../src/config/dates.js';
import { optionsForUrl, parseUrl } from '../../../src/config/plugin-url.js';
import { parseProperties } from '../../../src/config/properties.js';
import { variableExpander } from '../../../src/config/variables.js';
import { Secrets } from '../../../src/log/secrets.js';
import { declaredSchema } from '../../../src/sdk/files/write/declared-columns.js';
import { mutateText } from '../mutate.js';
import { attempt } from '../oracle.js';

const calendar = new JobCalendar('GMT+8');
const SHIFT_MS = 8 * 3600_000;

/** As `Date` does it, but a day that the other month lacks becomes its last. */
function stepped(moment, [count, unit]) {
  const seconds = { w: 604_800, d: 86_400, h: 3600, min: 60, s: 1 }[unit];
  if (seconds) return moment + count * seconds * 1000;
  const date = new Date(moment);
  date.setUTCMonth(date.getUTCMonth() + count * (unit === 'y' ? 12 : 1));
  if (date.getUTCDate() !== new Date(moment).getUTCDate()) date.setUTCDate(0);
  return date.getTime();
}

export const variables = {
  make(random) {
    const now = random.below(2e9) * 1000;
    const value = `v${random.text(4, [...'$\\"{}&\n', '${a}', '$a', '$&'])}`;
    const steps = random.list(1, 3, () => [
      random.below(80) - 40,
      random.pick(['y', 'M', 'w', 'd', 'h', 'min', 's']),
    ]);
    const offset = steps.map(([count, unit]) => `${count < 0 ? '' : '+'}${count}${unit}`).join('');
    const date = new Date(steps.reduce(stepped, now + SHIFT_MS)).toISOString().slice(0, 19).replace('T', ' ');
    const forms = [
      ['${a}', value],
      ['$a ', `${value} `],
      ['${$}a', '$a'],
      ['${a:-x}', value],
      ['${none:-{${a}}}', `{${value}}`],
      ['} é{', '} é{'],
      [`\${date:${offset}:yyyy-MM-dd HH:mm:ss}`, date],
    ];
    const parts = random.list(1, 4, () => random.pick(forms));
    const [text, expected] = [0, 1].map((side) => parts.map((part) => part[side]).join(''));
    const words = [...'${}:-+', '${date:', '999999', '${a:-'.repeat(2000), '{}'.repeat(2000)];
    return { now, value, text, expected, changed: mutateText(random, text, words) };
  },
  async check({ now, value, text, expected, changed }) {
    const sources = {
      defined: new Map([['a', value]]),
      secrets: new Secrets(),
      date: (spec) => calendar.format(spec, now),
    };
    assert.equal(variableExpander(sources)(text).text, expected);
    const { value: other } = await attempt(() => variableExpander(sources)(changed));
    assert.doesNotMatch(other?.text ?? '', /undefined|NaN/);
    return other ? 'read' : 'refused';
  },
};

const QUOTINGS = [
  (text) => `'${text.replaceAll("'", "'\\''")}'`,
  (text) => `'${text.replaceAll("'", `'"'"'`)}'`,
  // Two backslashes stay two, for the sake of Windows paths.
  (text) => `"${text.replaceAll('\\', '/').replace(/["$`]/g, '\\$&')}"`,
  (text) => `a${text.replace(/[\\\n]|-D/g, '').replace(/[ "'$`&;]/g, '\\$&')}z`,
];

export const defines = {
  make(random) {
    const pieces = [...'aé=,"\'$`&;\\\n ', ' -Db=', ' -'];
    const text = random
      .list(1, 3, (index) => `-Dn${index}=${random.pick(QUOTINGS)(random.text(5, pieces))}`)
      .join(random.pick([' ', '  ', ' \\\n']));
    return { text, changed: mutateText(random, text, [...pieces, "' ".repeat(2000)]) };
  },
  /** Only the text that was quoted whole goes to the shell. */
  async check({ text, changed }) {
    const words = execFileSync('sh', ['-c', `printf '%s\\0' ${text}`], { encoding: 'utf8' })
      .split('\0')
      .slice(0, -1);
    assert.deepEqual(
      parseDefines(text, '-p', false).map(([name, value]) => `-D${name}=${value}`),
      words,
    );
    return (await attempt(() => parseDefines(changed, '-p', false))).error ? 'refused' : 'read';
  },
};

export const properties = {
  make(random) {
    const pieces = [...'au=: #!\\\t\n\ré\u2028🚚'];
    const inHex = (sign) =>
      sign.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
    const escaped = (sign) =>
      ({ '\n': '\\n', '\r': '\\r', '\t': '\\t' })[sign] ?? sign.replace(/[=: #!\\]/, '\\$&');
    const lineBreak = random.pick(['\n', '\r\n', '\r']);
    const spelled = (text) =>
      [...text]
        .map(
          (sign) =>
            random.pick([escaped, escaped, inHex])(sign) + (random.chance(0.1) ? `\\${lineBreak}  ` : ''),
        )
        .join('');
    const entries = random.list(1, 4, (index) => [
      `k${index}${random.text(3, pieces)}`,
      `${random.text(5, pieces)}z`,
    ]);
    const comment = () => random.pick(['', ` # a\u2028b=c\\${lineBreak}`, `!${lineBreak}`, lineBreak]);
    const lines = entries.map(
      ([key, value]) => `${comment()}${spelled(key)}${random.pick(['=', ' : ', '\t= '])}${spelled(value)}`,
    );
    return { entries, text: lines.join(lineBreak) };
  },
  check({ entries, text }) {
    assert.deepEqual([...parseProperties(text)], entries);
    return 'read';
  },
};

export const durations = {
  make(random) {
    const parts = Object.entries({ d: 86_400, h: 3600, m: 60, s: 1 }).filter(() => random.chance(0.5));
    const text = parts.map(([unit]) => random.digits(1, 3) + unit).join('');
    const size = mutateText(random, `128${random.pick('kMg')}`, [...'0k. ']);
    return { text: random.chance(0.5) ? mutateText(random, text, [...'.-0smhde ']) : text, size };
  },
  async check({ text, size }) {
    const { value } = await attempt(() => fileSettingsOf({ 'dfs.blocksize': size }).blockSize);
    if (value)
      assert.equal(
        value,
        Number(size.trim().replace(/[kmgt]$/i, '')) *
          (2 ** { k: 10, m: 20, g: 30, t: 40 }[size.trim().at(-1).toLowerCase()] || 1),
      );
    let milliseconds;
    try {
      ({ milliseconds } = parseDuration(text));
    } catch (error) {
      if (error instanceof InvalidArgumentError) return 'refused';
      throw error;
    }
    const amounts = text
      .split(/(?<=[a-z])/)
      .map((part) => Number(part.replace(/[a-z]/, '')) * ({ d: 86_400, h: 3600, m: 60 }[part.at(-1)] ?? 1));
    assert(Math.abs(amounts.reduce((sum, amount) => sum + amount) * 1000 - milliseconds) < 1);
    return 'read';
  },
};

/** Only parses, and nothing connects. */
export const urls = {
  make(random) {
    const password = `Zq7${random.text(3, [...':/@?&;=#% é', '%2F'])}Kp3`;
    const isEncoded = random.chance(0.5);
    const written = isEncoded ? encodeURIComponent(password) : password;
    const place = `${random.pick(['db', 'db:5433', '[::1]:9'])}/shop`;
    const inQuery = isEncoded && random.chance(0.3);
    const url = inQuery
      ? `postgres://${place}?user=etl&password=${written}&a=1`
      : `postgres://etl:${written}@${place}?a=1`;
    return { url, password, place, isEncoded };
  },
  async check({ url, password, place, isEncoded }) {
    const { value, error } = await attempt(() => optionsForUrl({}, parseUrl(url)));
    if (error) {
      assert(!isEncoded, error.message);
      assert.doesNotMatch(error.message, /Zq7|Kp3/);
      return 'refused';
    }
    assert.equal(value.get('url').text, `postgres://${place}?a=1`);
    assert.equal(value.get('username').text, 'etl');
    if (isEncoded || !password.includes('%')) assert.equal(value.get('password').text, password);
    return 'read';
  },
};

export const hiveTypes = {
  make(random) {
    const [precision, scale] = [random.below(42), random.below(12)];
    const types = [
      ['int32', '(INT_8)', { type: 'long', bits: 8 }],
      ['INT64', '', { type: 'long', bits: 64 }],
      ['binary', '(UTF8)', { type: 'string' }],
      ['binary', '', { type: 'bytes' }],
      ['fixed_len_byte_array(16)', `(DECIMAL(${precision}, ${scale}))`, { precision, scale }],
    ];
    const fields = random.list(1, 4, (index) => [
      `${random.pick(['a', 'é', 'optional'])}${index}`,
      random.chance(0.5),
      ...random.pick(types),
    ]);
    const lines = fields.map(
      ([name, nullable, physical, mark]) =>
        `${nullable ? 'optional' : 'required'} ${physical}\t${name} ${mark};`,
    );
    const text = `message m {${lines.join(random.pick(['', '\n  ']))}}`;
    const fits = !text.includes('DECIMAL') || (precision >= Math.max(1, scale) && precision <= 38);
    return {
      fields,
      text,
      fits,
      changed: mutateText(random, text, [...'{}();, 9', ' '.repeat(2000), '{'.repeat(2000)]),
    };
  },
  async check({ fields, text, fits, changed }) {
    const read = (message) => attempt(() => declaredSchema(parseMessageType(message), 'datetime'));
    await read(changed);
    await attempt(() => fieldNamesOf(changed));
    assert.deepEqual(
      fieldNamesOf(text),
      fields.map(([name]) => name),
    );
    const { value: schema } = await read(text);
    assert.equal(schema !== undefined, fits);
    if (!schema) return 'refused';
    assert.deepEqual(
      schema,
      fields.map(([name, nullable, , , facts], index) => ({ ...schema[index], ...facts, name, nullable })),
    );
    return 'read';
  },
};
