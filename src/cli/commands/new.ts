import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { Argument, type Command } from 'commander';
import { DataxError } from '../../errors.js';
import { homePath } from '../../home.js';
import { VERSION } from '../../version.js';

export function define(command: Command): void {
  command
    .description('create a plugin from a template')
    .addArgument(new Argument('<KIND>').choices(['reader', 'writer', 'transformer', 'database']))
    .argument('<NAME>')
    .option('--dir <folder>', "where to create the plugin's folder", '.');
}

export function execute({ dir }: { dir: string }, [kind, name]: string[]): void {
  if (!/^[a-z][a-z\d_-]{0,63}$/.test(name))
    throw new DataxError(
      'USAGE',
      `"${name}" cannot name a plugin. Use lower-case letters, digits, - and _, such as my${kind}`,
    );
  const folder = join(dir, name);
  if (existsSync(folder)) throw new DataxError('IO', `${folder} exists already`);
  mkdirSync(join(folder, 'node_modules'), { recursive: true });
  const template = homePath(`templates/${kind}`);
  const named = (text: string): string => text.replaceAll('PLUGIN_NAME', name);
  for (const file of readdirSync(template, { recursive: true, encoding: 'utf8' })) {
    const source = join(template, file);
    if (statSync(source).isDirectory()) mkdirSync(join(folder, named(file)), { recursive: true });
    else writeFileSync(join(folder, named(file)), named(readFileSync(source, 'utf8')));
  }

  const isDatabase = kind === 'database';
  const write = (file: string, content: object): void =>
    writeFileSync(join(folder, file), `${JSON.stringify(content, null, 2)}\n`);
  write('package.json', {
    name: `datax-plugin-${name}`,
    version: '0.1.0',
    type: 'module',
    scripts: {
      test: 'node --test',
      types: isDatabase
        ? undefined
        : `node node_modules/datax-ts/bin/datax plugins ${name} --plugin-dir . --types > options.ts`,
    },
    peerDependencies: { 'datax-ts': `>=${VERSION}` },
    peerDependenciesMeta: { 'datax-ts': { optional: true } },
  });
  write('tsconfig.json', {
    compilerOptions: {
      target: 'es2023',
      module: 'nodenext',
      strict: true,
      noEmit: true,
      skipLibCheck: true,
      types: ['node'],
    },
  });
  writeFileSync(join(folder, '.gitignore'), 'node_modules/\n');
  // A job needs no such link, but an editor and the test do.
  symlinkSync(resolve(homePath('')), join(folder, 'node_modules/datax-ts'), 'junction');
  if (isDatabase) linkExampleDriver(folder);
  process.stdout.write(
    `Created ${folder}. Try it:\n\n  datax ${join(folder, 'job.json')}\n  npm test --prefix ${folder}\n\nThe guide is ${homePath(isDatabase ? 'docs/databases.md' : 'docs/plugins.md')}\n`,
  );
}

/** A new dialect works on SQLite, with the driver that datax-ts has unless it was installed without optional packages. */
function linkExampleDriver(folder: string): void {
  const roots = createRequire(homePath('index.js')).resolve.paths('libsql') ?? [];
  const driver = roots.map((root) => join(root, 'libsql')).find((path) => existsSync(path));
  if (driver) symlinkSync(driver, join(folder, 'node_modules/libsql'), 'junction');
  else
    process.stdout.write(`The example needs a driver. Add it with: npm install --prefix ${folder} libsql\n`);
}
