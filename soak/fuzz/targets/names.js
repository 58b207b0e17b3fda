// Patterns of names, and what is stored under a checksum.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { keysFor, knownHostName } from '../../../plugins/ftp/known-hosts.js';
import { expandGlob } from '../../../plugins/hdfs/reader/glob.js';
import { syntax } from '../../../plugins/sqlite/syntax.js';
import { matching } from '../../../src/sdk/files/find-files.js';
import { globIn } from '../../../src/sdk/sql/table-list.js';
import { decodeName, encodeName } from '../../../src/storage/file-names.js';
import { seal, unseal } from '../../../src/storage/sealed.js';
import { mutate } from '../mutate.js';

const SIGNS = [...'aab+$^|-é🚚'];
const SETS = {
  '[ab]': (sign) => 'ab'.includes(sign),
  '[!a]': (sign) => sign !== 'a',
  '{a,é}': (sign) => 'aé'.includes(sign),
  '\\+': (sign) => sign === '+',
};

/** Follows all places in the name that the parts so far can reach. */
function matches(parts, name, mayBeNothing = false) {
  const signs = [...name];
  let places = [0];
  for (const part of parts) {
    const takes = (sign) => sign !== undefined && (part === '?' || (SETS[part]?.(sign) ?? part === sign));
    const next = places.filter((at) => takes(signs[at])).map((at) => at + 1);
    if (part === '*') places = [...signs, ''].map((_, at) => at).filter((at) => at >= Math.min(...places));
    else places = [...new Set(part === '?' && mayBeNothing ? [...places, ...next] : next)];
  }
  return places.includes(signs.length);
}

export const globs = {
  make(random) {
    const drawParts = (more) => [
      'a',
      ...random.list(0, 5, () => random.pick([...SIGNS, ...'***???', ...more])),
      random.pick('*?'),
    ];
    const parts = random.chance(0.01) ? [...'?'.repeat(36), 'b'] : drawParts([]);
    const names = new Set(['a'.repeat(36), ...random.list(8, 8, () => `a${random.text(5, SIGNS)}`)]);
    return { parts, hadoop: drawParts(Object.keys(SETS)), names: [...names] };
  },
  async check({ parts, hadoop, names }) {
    const files = names.map((name) => ({ path: `/in/${name}`, kind: 'file' }));
    const namesOf = (entries) => [...new Set(entries.map(({ path }) => path.slice('/in/'.length)))].sort();
    const expected = (some, mayBeNothing) => names.filter((name) => matches(some, name, mayBeNothing)).sort();
    assert.deepEqual(namesOf(matching(files, `/in/${parts.join('')}`)), expected(parts, true));
    const { pattern } = globIn(parts.join(''), syntax);
    assert.deepEqual(names.filter((name) => pattern.test(name)).sort(), expected(parts));
    const storage = { stat: (path) => ({ path, kind: 'folder' }), list: () => files };
    assert.deepEqual(
      namesOf(await expandGlob(storage, `/in/${hadoop.join('')}`, { admits: () => true })),
      expected(hadoop),
    );
    return 'read';
  },
};

const KEY_START = Buffer.from('\0\0\0\x0bssh-ed25519\0\0\0\x20');

/** ssh-keygen only searches the file, and nothing connects. */
export const knownHosts = {
  make(random) {
    const drawName = () =>
      knownHostName(random.pick(['db.test', 'db-test', 'b.test', '::1']), random.pick([22, 22, 2222]));
    const pattern = () =>
      random.pick(['', '', '!']) +
      random.pick([drawName(), drawName().toUpperCase(), '*.test', 'db?test', '[*]:2222', '*']);
    const hashed = (salt) =>
      `|1|${salt.toString('base64')}|${createHmac('sha1', salt).update(drawName()).digest('base64')}`;
    const lines = random.list(1, 6, () => {
      const hosts = random.chance(0.2) ? hashed(random.bytes(20)) : random.list(1, 3, pattern).join();
      const key = Buffer.concat([KEY_START, random.bytes(32)]).toString('base64');
      const start = random.pick(['', '', '', ' ', '# ', '@revoked ', '@cert-authority ']);
      return (
        start + [hosts, 'ssh-ed25519', key].join(random.pick(' \t')) + random.pick(['', ' a note', '\r'])
      );
    });
    return { name: drawName(), text: `${lines.join('\n')}\n` };
  },
  check({ name, text }) {
    const folder = mkdtempSync(join(tmpdir(), 'datax-fuzz-'));
    const file = join(folder, 'known_hosts');
    writeFileSync(file, text);
    const { stdout, error } = spawnSync('ssh-keygen', ['-q', '-F', name, '-f', file], { encoding: 'utf8' });
    rmSync(folder, { recursive: true });
    assert.ifError(error);
    const lines = stdout.split('\n').filter((line) => line && !line.includes('@cert-authority'));
    assert.deepEqual(
      keysFor(name, { file, text }).map(({ key, isRevoked }) => [key.toString('base64'), isRevoked]),
      lines.map((line) => [/AAAAC3\S+/.exec(line)[0], line.includes('@revoked')]),
    );
    return lines.length > 0 ? 'read' : 'refused';
  },
};

/** Ledgers, manifests, trackers and notes are all sealed lines. The names of files in them are any bytes. */
export const stored = {
  make(random) {
    const names = random.list(1, 4, () => mutate(random, Buffer.from(random.text())));
    const lines = names.map((name) => seal({ name: decodeName(name) }));
    return {
      names,
      lines,
      bytes: mutate(random, Buffer.from(lines.join('')), random.pick([[], [...'\t\n\r0']])),
    };
  },
  check({ names, lines, bytes }) {
    const text = bytes.toString();
    const intact = text.split('\n').map((line) => lines.indexOf(`${line.split('\t', 2).join('\t')}\n`));
    const found = unseal(text, 'file').map(({ name }) => encodeName(name));
    assert.deepEqual(
      found,
      intact.filter((index) => index >= 0).map((index) => names[index]),
    );
    return found.length > 0 ? 'read' : 'refused';
  },
};
