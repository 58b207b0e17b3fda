import { expect } from 'vitest';
import { expectExit } from '../checkpoint/helpers.js';
import { constants, printedBy, PRINTER } from '../examples/running.js';
import { named } from '../support/config.js';
import { runCommand, tempDir } from '../support/datax.js';

export const FILE = { fileName: 'out', writeMode: 'append' };

/** Writes into the connection's folder `in` with the storage's own writer and txtfilewriter, and reads that in every way. */
export async function expectEachPluginToWork(env, name, system, { read, write }) {
  const run = (reader, writer) => printedBy({ reader, writer }, { env });
  await run(constants('a'), named(`${system}writer`, name, write));
  await run(constants('b'), named('txtfilewriter', name, { path: '/in', ...FILE }));
  for (const reader of [
    named(`${system}reader`, name, read),
    named('txtfilereader', name, { path: 'in/*' }),
    named('txtfilereader', name),
  ])
    expect([...(await run(reader, PRINTER))].sort().join('')).toBe('\n\nab');
  const copy = [
    'copy',
    `@${name}/in/`,
    'out.csv',
    '--from-format',
    'csv',
    '--set',
    'reader.skipHeader=false',
  ];
  expectExit(await runCommand(copy, { env, cwd: tempDir() }));
  const spool = named('spooldirreader', name, { spoolDir: 'in', minFileAgeSec: 0 });
  expect([...(await run(spool, PRINTER))].sort().join('')).toBe('\n\nab');
}
