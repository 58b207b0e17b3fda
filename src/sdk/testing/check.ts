import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { allPlugins } from '../../loader/catalog.js';
import { GENERATED, typesOf } from '../../loader/reference.js';
import type { Row } from '../../record/row-packer.js';
import { settlesWithin } from '../../stopping.js';

const CHECK_SEC = 30;
const MOST_SHOWN = 3;

/** One test, for any runner. `run` rejects if the plugin fails it. */
export interface Check {
  name: string;
  run: () => Promise<void>;
}

/** A case, or a function that sets up a new one for each check. */
export type SetUp<Case> = Case | (() => Case | Promise<Case>);

export function checksOf<Case extends object>(
  setUp: SetUp<Case>,
  checks: Record<string, (given: Case) => Promise<void>>,
): Check[] {
  return Object.entries(checks).map(([name, check]) => ({
    name,
    async run(): Promise<void> {
      const running = check(typeof setUp === 'function' ? await setUp() : setUp);
      if (!(await settlesWithin(running, CHECK_SEC * 1000)))
        throw new Error(`The check has not ended after ${CHECK_SEC} s.`);
      return running;
    },
  }));
}

/** The check of a folder's `options.ts`, if that is generated. */
export function typesCheck(plugin: string): Check[] {
  const types = join(plugin, 'options.ts');
  if (!existsSync(types) || !readFileSync(types, 'utf8').startsWith(GENERATED)) return [];
  const run = (): Promise<void> => Promise.resolve().then(() => assertTypes(plugin, types));
  return [{ name: 'options.ts is what plugin.json says', run }];
}

export function assertThat(condition: unknown, failure: string): asserts condition {
  if (!condition) throw new Error(failure.replace(/\.?$/, '.'));
}

export function assertDirtyCount(found: number, expected = 0): void {
  assertThat(found === expected, `It reported ${found} dirty row(s) instead of ${expected}`);
}

/** Compares rows by their values' text, in any order. */
export function assertSameRows(found: readonly Row[], expected: readonly Row[], when: string): void {
  const surplus = new Map<string, number>();
  for (const row of found.map(textOf)) surplus.set(row, (surplus.get(row) ?? 0) + 1);
  for (const row of expected.map(textOf)) surplus.set(row, (surplus.get(row) ?? 0) - 1);
  const listed = (sign: number): string[] =>
    [...surplus].filter(([, count]) => count * sign > 0).map(([row]) => row);
  const problems = [['are missing', listed(-1)] as const, ['are repeated or unexpected', listed(1)] as const]
    .filter(([, rows]) => rows.length > 0)
    .map(([how, rows]) => `${rows.length} row(s) ${how}, such as ${rows.slice(0, MOST_SHOWN).join(' ')}`);
  assertThat(problems.length === 0, `${when}, ${problems.join('; ')}`);
}

export function textOf(row: Row): string {
  return JSON.stringify(
    row.map((value) => {
      if (value instanceof Uint8Array) return `0x${Buffer.from(value).toString('hex')}`;
      return typeof value === 'object' || value === undefined ? (value ?? null) : String(value);
    }),
  );
}

function assertTypes(folder: string, path: string): void {
  const [{ manifest, error }] = allPlugins({ folders: [folder] });
  if (!manifest) throw error as Error;
  // A formatter may have changed the file's spaces and quotes.
  const bare = (text: string): string => text.replace(/[\s'";|]/g, '');
  assertThat(
    bare(readFileSync(path, 'utf8')) === bare(typesOf(manifest)),
    `${path} is out of date. Run "npm run types"`,
  );
}
