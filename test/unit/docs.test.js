import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { OPTIONS_PAGE, optionsPage } from '../../scripts/options-page.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

test('the options page is current (npm run docs)', () => {
  expect(readFileSync(OPTIONS_PAGE, 'utf8')).toBe(optionsPage());
});

test('the manual lists exactly the error codes that exist', () => {
  const codes = (text, pattern) => [...text.matchAll(pattern)].map(([, code]) => code).sort();
  const declared = codes(read('src/errors.ts'), /^ {2}\| '([A-Z_]+)'/gm);
  expect(declared).toContain('CONFIG');
  expect(codes(read('docs/command-line.md').split('## Error codes')[1], /^\| `([A-Z_]+)` \|/gm)).toEqual(
    declared,
  );
});
