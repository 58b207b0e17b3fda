// Compiling is most of a start, and Node 20 keeps no bytecode for an ES module. So a large chunk becomes a function
// in a script, which can have bytecode, and a small module that passes it its imports and exports its results.

import { readFileSync, writeFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { init, parse } from 'es-module-lexer';

/** Smaller chunks compile faster than two more files are read. */
export const LEAST_BYTES = 16_000;

/** Rewrites one of esbuild's chunks in `dist`. Returns the path of its script. */
export async function moveToScript(path) {
  await init;
  const source = readFileSync(path, 'utf8');
  const [imports, exports] = parse(source);
  const statements = [];
  let body = source.slice(0, exports.length > 0 ? source.lastIndexOf('\nexport {') : undefined);
  for (const { ss: start, se: end, d: dynamicStart } of imports.toReversed()) {
    const replace = (to, text) => (body = body.slice(0, start) + text + body.slice(to));
    if (dynamicStart === -2) replace(end, 'importMeta');
    else if (dynamicStart >= 0) replace(dynamicStart, 'importLater');
    else {
      statements.unshift(source.slice(start, end));
      replace(end, '');
    }
  }
  // Each imported name is the last word before a comma, a brace or `from`.
  const names = statements.flatMap(
    (text) => text.replace(/"[^]*/, '').match(/[\w$]+(?=,|\s*\}|\s+from $)/g) ?? [],
  );
  const script = path.replace(/\.js$/, '.cjs');
  const results = exports.map(({ n, ln }) => `${n}: ${ln}`);
  const parameters = ['importMeta', 'importLater', ...names];
  writeFileSync(
    script,
    `module.exports = function (${parameters}) {'use strict';${body}\nreturn {${results}};};`,
  );
  const lines = [
    ...statements,
    `import { requirePrecompiled as load$ } from './precompiled.js'`,
    `const results$ = load$(\`\${import.meta.dirname}/${basename(script)}\`)(import.meta, (name) => import(name), ${names})`,
    ...exports.map(({ n }, index) => `const e$${index} = results$.${n}`),
    `export {${exports.map(({ n }, index) => `e$${index} as ${n}`)}}`,
  ];
  writeFileSync(path, `${lines.join(';\n')};\n`);
  return script;
}

/** Leaves V8's bytecode beside each of these scripts. */
export async function writeBytecode(paths) {
  const { compileModule } = await import('../dist/precompiled.js');
  for (const path of paths) {
    // V8 would compile a function only when it is first called, and leave it out of the cache.
    setFlagsFromString('--no-lazy');
    const script = compileModule(resolve(path));
    setFlagsFromString('--lazy');
    writeFileSync(`${path}.cache`, script.createCachedData());
  }
}
