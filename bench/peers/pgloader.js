import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { measure } from '../measure.js';
import { urlOf } from '../postgresql/client-pipes.js';
import { debianPackage } from './debian.js';

const PACKAGE = debianPackage('pgloader');
const OPTIONS = [
  'data only',
  'workers = 4',
  'concurrency = 2',
  'multiple readers per thread',
  'rows per range = 100000',
  'prefetch rows = 10000',
];

export const PGLOADER = {
  against: 'pgloader',
  note: 'pgloader loads data only, with two readers and two writers. It is run once.',
};

export async function copyWithPgloader({ stage, source, target }) {
  const { bin, env } = await stage.install(PACKAGE);
  const folder = stage.freshFolder('pgloader');
  const commandFile = join(folder, 'orders.load');
  writeFileSync(
    commandFile,
    `load database from ${urlOf(source)} into ${urlOf(target)} with ${OPTIONS.join(', ')}
      including only table names matching 'orders' alter schema '${source.name}' rename to 'public';`,
  );
  return measure([[join(bin, 'pgloader'), '--root-dir', folder, commandFile]], env);
}
