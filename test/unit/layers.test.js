import { Linter } from 'eslint';
import { expect, test } from 'vitest';
import { layersRule } from '../../scripts/layers-rule.js';

const layers = [['src/engine', 'src/library.ts'], ['src/record', 'src/storage'], ['src/*.ts']];
const config = {
  files: ['**/*.ts'],
  plugins: { datax: { rules: { layers: layersRule } } },
  rules: { 'datax/layers': ['error', layers] },
};

test.each([
  ['downward', 'src/engine/a.ts', "import '../record/batch.js'; import '../errors.js';", undefined],
  ['within a folder', 'src/record/a.ts', "import './time/casts.js';", undefined],
  ['upward', 'src/record/a.ts', "export * from '../engine/engine.js';", /may not import from src\/engine/],
  ['upward and lazy', 'src/errors.ts', "await import('./library.js');", /may not import from src\/library/],
  ['sideways', 'src/record/a.ts', "import '../storage/local.js';", /may not import from src\/storage/],
  ['in a circle', 'src/record/column.ts', "import './batch.js';", /column.ts -> .*batch.ts -> .*column.ts/],
  ['from a folder in no layer', 'src/new/a.ts', '', /is in no layer/],
])('an import %s', (_, file, code, problem) => {
  const messages = new Linter().verify(code, config, file).map(({ message }) => message);
  expect(messages).toEqual(problem ? [expect.stringMatching(problem)] : []);
});
