import { expect, test } from 'vitest';
import { parseListing } from '../../plugins/ftp/ftp-listing.js';

const SIZE = '9'.repeat(30);

test.each([
  ['MLSD', `type=file;size=${SIZE}; a\r\n`],
  ['LIST', `-rw-r--r-- 1 etl etl ${SIZE} Feb 29 2024 a\r\n`],
])('%s may not state a size that no number holds', (command, text) => {
  expect(() => parseListing(text, command)).toThrow('unknown form');
});
