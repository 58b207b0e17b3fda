import { expect, test } from 'vitest';
import { builtInPlugins } from '../../../scripts/manifests.js';

const plugins = builtInPlugins().map(({ manifest }) => manifest);
const formatNames = plugins
  .filter(({ type }) => type === 'format')
  .map(({ name, aliases = [] }) => [name, ...aliases]);
const choices = plugins
  .filter(({ type }) => type === 'reader')
  .flatMap(({ name, options }) =>
    Object.values(options.properties)
      .filter(({ plugin }) => plugin === 'format')
      .map((option) => [name, option.enum]),
  );

test.each(choices)('%s takes each of its formats under all its names', (_, taken) => {
  const names = formatNames.filter(([name]) => taken.includes(name)).flat();
  expect(taken).toEqual(expect.arrayContaining(names));
});
