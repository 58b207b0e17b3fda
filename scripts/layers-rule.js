// An ESLint rule. The plugins that find cycles pass over imports of types, and know nothing of layers.

import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

const ROOT = join(import.meta.dirname, '..');
const RELATIVE_IMPORT = /(?<=\b(?:from |import[ (])')\.[^']*(?=\.js')/g;

const importsByFile = new Map();

function* importsIn(file, text) {
  for (const { 0: path, index } of text.matchAll(RELATIVE_IMPORT))
    yield { index, target: join(dirname(file), `${path}.ts`) };
}

function importsOf(file) {
  if (!importsByFile.has(file)) {
    const text = existsSync(join(ROOT, file)) ? readFileSync(join(ROOT, file), 'utf8') : '';
    importsByFile.set(file, [...importsIn(file, text)]);
  }
  return importsByFile.get(file);
}

/** The shortest chain of imports from one file to another, if there is one. */
function chainBetween(from, to) {
  const chains = new Map([[from, [from]]]);
  for (const [file, chain] of chains) {
    if (file === to) return chain;
    for (const { target } of importsOf(file)) if (!chains.has(target)) chains.set(target, [...chain, target]);
  }
  return undefined;
}

/** The most specific entry that holds the file. `folder/*.ts` is the files that lie directly in a folder. */
function partOf(file, layers) {
  const holds = (name) =>
    name === file || name === join(dirname(file), '*.ts') || file.startsWith(`${name}/`);
  const parts = layers.flatMap((names, depth) => names.filter(holds).map((part) => ({ part, depth })));
  return parts.sort((a, b) => b.part.length - a.part.length).at(0);
}

/** Its option lists the layers from the top. A folder may import from itself and from lower layers, never in a circle. */
export const layersRule = {
  meta: { type: 'problem', schema: [{ type: 'array' }] },
  create: (context) => ({
    Program() {
      const { sourceCode, filename, options } = context;
      const file = relative(ROOT, filename);
      const report = (index, message) => context.report({ loc: sourceCode.getLocFromIndex(index), message });
      const own = partOf(file, options[0]);
      if (!own) return report(0, `${file} is in no layer. Add its folder to eslint.config.js.`);

      for (const { index, target } of importsIn(file, sourceCode.text)) {
        const other = partOf(target, options[0]);
        if (other && other.part !== own.part && other.depth <= own.depth)
          report(index, `${own.part} may not import from ${other.part}, which is in no lower layer.`);
        const chain = other?.part === own.part && chainBetween(target, file);
        if (chain) report(index, `The imports form a circle: ${[file, ...chain].join(' -> ')}`);
      }
    },
  }),
};
