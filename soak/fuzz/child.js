// Makes and checks a range of one target's inputs. Each follows from the seed and its number alone.

import assert from 'node:assert/strict';
import { openSync, writeSync } from 'node:fs';
import { inspect } from 'node:util';
import { Random } from './random.js';
import { loadTarget } from './targets/index.js';

const RESULTS = 3;
const MOST_CPU_SECONDS = 2;

const { name, from, to, seed, progressFile, cap, shows } = JSON.parse(process.argv[2]);
assert.throws(() => Buffer.allocUnsafeSlow(cap), RangeError, 'this system does not enforce "ulimit -d"');

const target = await loadTarget(name);
const progress = openSync(progressFile, 'w');

async function judge(input) {
  const before = process.cpuUsage();
  const outcome = await target.check(input);
  const { user, system } = process.cpuUsage(before);
  assert(user + system < MOST_CPU_SECONDS * 1e6, `it takes ${Math.round((user + system) / 1e6)} s`);
  return { outcome, ms: (user + system) / 1000 };
}

for (let index = from; index < to; index++) {
  writeSync(progress, String(index).padEnd(12), 0);
  const input = await target.make(new Random(`${seed} ${name} ${index}`));
  if (shows) console.log(inspect(input, { depth: 9, breakLength: 160 }));
  const result = await judge(input).catch((error) => ({ fault: error.stack }));
  writeSync(RESULTS, `${JSON.stringify({ index, ...result })}\n`);
}
process.exit();
