import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Script } from 'node:vm';

type ModuleFunction = (module: { exports: unknown }, exports: unknown, require: NodeJS.Require) => void;

/** A CommonJS file as a function. V8 ignores `cachedData` that another version of Node made. */
export function compileModule(path: string, cachedData?: Buffer): Script {
  const source = `(function (module, exports, require) {${readFileSync(path, 'utf8')}\n})`;
  return new Script(source, { filename: path, cachedData });
}

const loaded = new Map<string, unknown>();

/** Loads a CommonJS file once, with the bytecode that the build left beside it. Compiling is most of a start. */
export function requirePrecompiled(path: string): unknown {
  if (loaded.has(path)) return loaded.get(path);
  const cache = `${path}.cache`;
  const script = compileModule(path, existsSync(cache) ? readFileSync(cache) : undefined);
  const module = { exports: {} };
  (script.runInThisContext() as ModuleFunction)(module, module.exports, createRequire(path));
  loaded.set(path, module.exports);
  return module.exports;
}
