// The one way from the manual to a test. coverage.test.js fails on a block that no call of `examples` asks for.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';

export const ROOT = join(import.meta.dirname, '../..');
export const PAGES = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

const PART = /^## (.*)|^(?:<!-- (\S+) -->\n)?[ \t]*(`{3,}|~{3,})(\w*).*\n([^]*?)^[ \t]*\3$/gm;

export const readText = (path) => readFileSync(join(ROOT, path), 'utf8');

export const anchorOf = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\d _-]/gu, '')
    .replaceAll(' ', '-');

/** Each fenced block, with its `place`: the page, and the anchor of the second-level heading above it. */
export const BLOCKS = PAGES.flatMap((page) => {
  let place = page;
  return [...readText(page).matchAll(PART)].flatMap(([, heading, file, , language, text]) => {
    if (heading) place = `${page}#${anchorOf(heading)}`;
    return heading ? [] : { place, language, text, file };
  });
});

/** The texts of all blocks at a place, which must be in these languages. Give both as literals. */
export function examples(place, languages) {
  const blocks = BLOCKS.filter((block) => block.place === place);
  expect(blocks.map(({ language }) => language).join(' '), place).toBe(languages);
  return blocks.map(({ text }) => text);
}

/** By path, those of the texts that a comment before their block names as files. */
export function filesAmong(texts) {
  const named = BLOCKS.filter(({ file, text }) => file && texts.includes(text));
  return Object.fromEntries(named.map(({ file, text }) => [file, text]));
}

/** Puts the test's servers and folders in place of the example's. No other host may be left to connect to. */
export function localized(text, replacements = {}) {
  for (const [theirs, ours] of Object.entries(replacements)) {
    expect(text).toContain(theirs);
    text = text.replaceAll(theirs, () => ours);
  }
  expect(text).not.toMatch(/(?<!s3):\/\/(?!127\.0\.0\.1|\$\{)|"host": "(?!127\.0\.0\.1)/);
  return text;
}

/** A block of JSON, or of one key and its value. */
export const parsed = (text, replacements) =>
  JSON.parse(localized(text.startsWith('"') ? `{${text}}` : text, replacements));

export const commandsIn = (text) =>
  text
    .replaceAll('\\\n', '')
    .split('\n')
    .map((line) => line.replace(/\s*(^|\s)#.*/, ''))
    .filter(Boolean);
