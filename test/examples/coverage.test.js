import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { anchorOf, BLOCKS, commandsIn, PAGES, readText, ROOT } from './manual.js';

const CALL = /\bexamples\(\s*'([^']+)',\s*'([^']+)',?\s*\)/g;
const { scripts } = JSON.parse(readText('package.json'));

const sourcesIn = (folder) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((name) => name.endsWith('.js'))
    .map((name) => readText(join(folder, name)))
    .join('\n');
const TESTS = sourcesIn('test');

/** The tests, the benchmark and the soak cannot run inside a test. */
const isForDevelopers = ({ place, text }) =>
  /^docs\/(performance|testing)/.test(place) && commandsIn(text).every((line) => /^np[mx] /.test(line));

test('every fenced block is run by a test', () => {
  const found = {};
  for (const { place, language } of BLOCKS.filter((block) => !isForDevelopers(block)))
    found[place] = found[place] ? `${found[place]} ${language}` : language;
  expect(found).toEqual(Object.fromEntries([...TESTS.matchAll(CALL)].map((call) => call.slice(1))));
});

test('every job in job/ is run by a test', () => {
  const names = readdirSync(join(ROOT, 'job')).filter((name) => name.endsWith('.json'));
  expect(names.filter((name) => !TESTS.includes(`job/${name}'`))).toEqual([]);
});

test("the developers' commands name scripts, flags and files that exist", () => {
  for (const line of BLOCKS.filter(isForDevelopers).flatMap(({ text }) => commandsIn(text))) {
    for (const path of line.match(/\btest\/\S+/g) ?? [])
      expect(existsSync(join(ROOT, path)), line).toBe(true);
    const [, name] = /^npm (?:run )?(\S+)/.exec(line) ?? [];
    if (name) expect(scripts, line).toHaveProperty([name]);
    const [, entry] = /^node (\S+)/.exec(scripts[name]) ?? [];
    const flags = entry ? line.match(/(?<= --)\w[\w-]*/g) : [];
    for (const flag of flags?.filter((word) => word !== 'help') ?? [])
      expect(new RegExp(`'--${flag}\\b|\\b${flag}'?: \\{`).test(sourcesIn(dirname(entry))), line).toBe(true);
  }
});

const proseOf = (page) => readText(page).replace(/^```[^]*?^```/gm, '');

test.each(PAGES)('the links of %s lead somewhere', (page) => {
  const broken = [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(
    ([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      if (!existsSync(join(ROOT, target))) return true;
      return (
        anchor &&
        !proseOf(target)
          .match(/(?<=^#+ ).*/gm)
          .map(anchorOf)
          .includes(anchor)
      );
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the README lists every page, and every reader and writer', () => {
  const readme = readText('README.md');
  const plugins = ['reader', 'writer'].flatMap((kind) => readdirSync(join(ROOT, 'dist/plugins', kind)));
  expect(PAGES.slice(1).filter((page) => !readme.includes(`(${page})`))).toEqual([]);
  expect(plugins.filter((name) => !readme.includes(`\`${name}\``))).toEqual([]);
});
