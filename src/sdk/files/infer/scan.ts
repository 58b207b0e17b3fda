// Reads files only to learn the forms of their values and the keys of their objects.

import { createLogger } from '../../../log/logger.js';
import type { ReadContext } from '../../plugin/format.js';
import { DataxError, type Storage } from '../../plugin/index.js';
import { rowFiles } from '../read/by-format.js';
import type { FileSplit } from '../read/splits.js';
import { Profiler, type Profiles } from './profiler.js';
import type { Terms } from './types.js';

// No table has so many columns, so such keys are data.
const MOST_LATE_KEYS = 4096;

/** Warnings and dirty rows are reported when the files are loaded. */
export const QUIET = createLogger(() => {}, '', '');

/** One thread's share of the files, and what is known so far. It is JSON. */
export type Scan = {
  terms: Terms;
  profiles: Profiles;
  keys?: string[];
  splits: { files: FileSplit['files']; range?: FileSplit['range'] }[];
};

export type Findings = {
  profiles: Profiles;
  /** The keys of JSON objects, in the order in which they were met. */
  keys: string[];
  /** Some lines had other keys than the first, and are not in the profiles. */
  hasLateKeys: boolean;
  /** The scan has reached the end of its files. */
  isWhole: boolean;
};

/** Runs on any thread. With `mostBytes`, it stops after about so many, or when a pipe is quiet. */
export async function scanFiles(
  storage: Storage,
  context: ReadContext & { signal: AbortSignal },
  { terms, profiles, keys, splits }: Scan,
  mostBytes = Infinity,
): Promise<Findings> {
  const watcher = new Profiler(terms, profiles);
  const met = new Set(keys);
  const late = new Set<string>();
  const onKeys = (first: string[]): void => first.forEach((key) => met.add(key));
  const onLateKey = (key: string): void => {
    met.add(key);
    if (late.add(key).size <= MOST_LATE_KEYS) return;
    const problem = `the lines have over ${MOST_LATE_KEYS} different keys`;
    throw new DataxError('SCHEMA', `${problem}. List those that you want in "column"`);
  };
  const inference = { watcher, keys, onKeys, ...(context.options.column === 'auto' && { onLateKey }) };
  const files = await rowFiles(storage, { ...context, log: QUIET, inference });
  const findings = (isWhole: boolean): Findings => ({
    profiles: watcher.profiles,
    keys: [...met],
    hasLateKeys: late.size > 0,
    isWhole,
  });
  let passed = 0;
  for (const split of splits)
    for (const file of split.files) {
      for await (const batch of files.read(file, () => {}, split.range)) {
        batch.memory.release();
        context.signal.throwIfAborted();
        const { offset = 0, isQuiet = false } = watcher.text ?? {};
        if (mostBytes < Infinity && (passed + offset > mostBytes || isQuiet)) return findings(false);
      }
      passed += watcher.text?.offset ?? 0;
    }
  return findings(true);
}

/** Consecutive splits of about equal size, for each of up to so many threads. */
export function sharesOf(splits: Scan['splits'], count: number): Scan['splits'][] {
  const sizes = splits.map(({ files, range }) =>
    range ? range.end - range.offset : files.reduce((sum, { size }) => sum + size, 0),
  );
  const total = sizes.reduce((sum, size) => sum + size, 1);
  const shares = Array.from({ length: count }, (): Scan['splits'] => []);
  let before = 0;
  for (const [index, size] of sizes.entries()) {
    shares[Math.floor(((before + size / 2) / total) * count)].push(splits[index]);
    before += size;
  }
  return shares.filter((share) => share.length > 0);
}
