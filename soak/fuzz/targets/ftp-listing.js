import assert from 'node:assert/strict';
import { parseListing } from '../../../plugins/ftp/ftp-listing.js';
import { mutateText } from '../mutate.js';
import { attempt } from '../oracle.js';

const FORMS = [
  ['MLSD', (name, size) => `modify=20240229233000;type=file;size=${size};UNIX.mode=0644; ${name}`],
  ['LIST', (name, size) => `-rw-r--r--    1 1000     staff    ${size} Feb 29 23:30 ${name}`],
  ['LIST', (name, size) => `-rw-r--r--    1 etl      etl      ${size} Feb 29  2024 ${name}`],
  ['LIST', (name, size) => `02-29-24  11:30PM       ${size} ${name}`],
];
const PIECES = [...'a.; =é界', '  ', ' -> ', 'size=1;', '12 Feb 29 2024 ', 'total '];
const WORDS = [
  ...PIECES,
  '\r\n',
  '\n',
  '-',
  'd',
  '9'.repeat(30),
  'type=dir;',
  ' '.repeat(3000),
  'a '.repeat(3000),
  '1 '.repeat(3000),
];

export function make(random) {
  const [command, line] = random.pick(FORMS);
  const files = random.list(1, 4, () => ({ name: `f${random.text(4, PIECES)}`, size: random.below(1e10) }));
  const text = files.map(({ name, size }) => `${line(name, size)}\r\n`).join('');
  return random.chance(0.3) ? { command, text, files } : { command, text: mutateText(random, text, WORDS) };
}

export async function check({ command, text, files }) {
  const { value, error } = await attempt(() => parseListing(text, command));
  if (files) assert.deepEqual(error ?? value.map(({ name, size }) => ({ name, size })), files);
  if (error) return 'refused';
  const lines = text.split(text.endsWith('\r\n') ? '\r\n' : '\n');
  const entries = lines.filter((line) => !/^$|^total | \.\.?$|type=[cp]dir/.test(line));
  assert(value.length >= entries.length, 'a file goes missing');
  for (const { kind, size } of value)
    assert(kind !== 'file' || Number.isSafeInteger(size), `a file has the size ${size}`);
  return 'read';
}
