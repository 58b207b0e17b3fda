// Compiles the AssemblyScript kernel. That takes seconds, so the result is kept until a source changes.

import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const SOURCES = 'src/kernel/wasm';
const FLAGS = [
  ...'--runtime stub --enable simd -O3 --noAssert'.split(' '),
  // It keeps the names of functions, for stack traces and profiles.
  '--debug',
  // 32 MiB, resident only where used. Once any memory has grown, V8 adds a check to each use of a typed array.
  ...['--initialMemory', '512'],
  // It is about vectors that cross to JavaScript, which none does.
  ...['--disableWarning', '112'],
  // It is about 64-bit addresses.
  ...['--disableWarning', '201'],
];
const resolve = (name) => fileURLToPath(import.meta.resolve(name));

export async function buildKernel(path) {
  const inputs = readdirSync(SOURCES).map((name) => `${SOURCES}/${name}`);
  const hash = createHash('sha256').update(FLAGS.join());
  for (const input of [...inputs, resolve('assemblyscript/package.json')]) hash.update(readFileSync(input));
  const kept = `node_modules/.cache/kernel-${hash.digest('hex').slice(0, 16)}.wasm`;
  const command = [resolve('assemblyscript/bin/asc.js'), `${SOURCES}/index.ts`, '--outFile', kept, ...FLAGS];
  // The compiler is WebAssembly itself, and optimising that would take longer than it saves.
  if (!existsSync(kept))
    await promisify(execFile)(process.execPath, ['--liftoff-only', '--enable-source-maps', ...command]);
  cpSync(kept, path);
}
