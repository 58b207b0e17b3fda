import { join } from 'node:path';
import { CHANNELS } from '../datax.js';
import { inTurn, measure } from '../measure.js';
import { debianPackage } from './debian.js';

const PACKAGE = debianPackage('mydumper');
const CHUNKS = 10;

export const MYDUMPER = {
  against: 'mydumper, then myloader',
  note: `mydumper and myloader move data only, in ${CHUNKS} chunks on ${CHANNELS} threads, with no lock and no compression.`,
};

function flagsFor({ server: { port, username, password }, name }) {
  const options = { host: '127.0.0.1', port, user: username, password, database: name, threads: CHANNELS };
  return ['--defaults-file=/dev/null', ...Object.entries(options).map(([key, value]) => `--${key}=${value}`)];
}

export async function copyWithMydumper({ stage, source, target }) {
  const { bin, env } = await stage.install(PACKAGE);
  const folder = stage.freshFolder('mydumper');
  const dump = [
    '--tables-list=orders',
    '--no-schemas',
    '--no-locks',
    `--rows=${Math.ceil(stage.rows / CHUNKS)}`,
  ];
  return inTurn(
    await measure([[join(bin, 'mydumper'), ...flagsFor(source), ...dump, `--outputdir=${folder}`]], env),
    await measure([[join(bin, 'myloader'), ...flagsFor(target), `--directory=${folder}`]], env),
  );
}
