import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { installation } from '../../test/support/servers/installations.js';
import { CHANNELS } from '../datax.js';
import { measure } from '../measure.js';
import { urlOf } from '../postgresql/client-pipes.js';
import { debianPackage } from './debian.js';

const PACKAGE = debianPackage('pgcopydb');

export const PGCOPYDB = {
  against: '`pgcopydb copy table-data`',
  note: `pgcopydb has ${CHANNELS} jobs, and is told to split the orders in two.`,
};

export async function copyWithPgcopydb({ stage, source, target }) {
  const { bin, env } = await stage.install(PACKAGE);
  const { client } = await installation('postgresql');
  const [[size]] = await source.query("select pg_table_size('orders')");
  const folder = stage.freshFolder('pgcopydb');
  const filters = join(folder, 'filters.ini');
  writeFileSync(filters, '[include-only-table]\npublic.orders\n');
  const options = {
    source: urlOf(source),
    target: urlOf(target),
    dir: join(folder, 'work'),
    filters,
    'table-jobs': CHANNELS,
    'split-tables-larger-than': Math.ceil((size / CHANNELS) * 1.01),
  };
  const flags = Object.entries(options).map(([key, value]) => `--${key}=${value}`);
  const PATH = `${dirname(client)}:${process.env.PATH}`;
  return measure([[join(bin, 'pgcopydb'), 'copy', 'table-data', ...flags]], { ...env, PATH });
}
