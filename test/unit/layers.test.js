import { Linter } from 'eslint';
import { expect, test } from 'vitest';
import config from '../../eslint.config.js';

test.each([
  ['downward', 'src/engine/a.ts', "import '../record/batch.js'; import '../errors.js';", undefined],
  ['within a folder', 'src/record/a.ts', "import './time/casts.js';", undefined],
  ['upward', 'src/record/a.ts', "export * from '../engine/engine.js';", /may not import from src\/engine/],
  ['upward and lazy', 'src/errors.ts', "await import('./library.js');", /may not import from src\/library/],
  ['sideways', 'src/record/a.ts', "import '../storage/local.js';", /may not import from src\/storage/],
  ['in a circle', 'src/record/column.ts', "import './batch.js';", /column.ts -> .*batch.ts -> .*column.ts/],
  ['from a folder in no layer', 'src/new/a.ts', '', /is in no layer/],
  ['of the API by the engine', 'src/record/a.ts', "import 'datax-ts/plugin';", /only by their paths/],
  [
    'of the API by a plugin',
    'plugins/s3/a.ts',
    "import 'datax-ts/plugin'; import 'datax-ts/files';",
    undefined,
  ],
  ['of runJob by a plugin', 'plugins/s3/a.ts', "import 'datax-ts';", /use only datax-ts/],
  [
    'of the engine by a plugin',
    'plugins/s3/a.ts',
    "await import('../../src/errors.js');",
    /use only datax-ts/,
  ],
  [
    'of one plugin by another',
    'plugins/s3/reader/a.ts',
    "import '../../ftp/reader/index.js';",
    /may not import/,
  ],
])('an import %s', (_, file, code, problem) => {
  const messages = new Linter().verify(code, config, file).map(({ message }) => message);
  expect(messages).toEqual(problem ? [expect.stringMatching(problem)] : []);
});
