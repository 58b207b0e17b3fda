import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Argument, type Command } from 'commander';
import { DataxError } from '../../errors.js';
import { homePath } from '../../home.js';
import { VERSION } from '../../version.js';

export function define(command: Command): void {
  command
    .description('create a plugin from a template')
    .addArgument(new Argument('<KIND>').choices(['reader', 'writer', 'transformer']))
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
  for (const file of readdirSync(template))
    writeFileSync(
      join(folder, file),
      readFileSync(join(template, file), 'utf8').replaceAll('PLUGIN_NAME', name),
    );

  const write = (file: string, content: object): void =>
    writeFileSync(join(folder, file), `${JSON.stringify(content, null, 2)}\n`);
  write('package.json', {
    name: `datax-plugin-${name}`,
    version: '0.1.0',
    type: 'module',
    scripts: {
      test: 'node --test',
      types: `node node_modules/datax-ts/bin/datax plugins ${name} --plugin-dir . --types > options.ts`,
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
  process.stdout.write(
    `Created ${folder}. Try it:\n\n  datax ${join(folder, 'job.json')}\n  npm test --prefix ${folder}\n\nThe guide is ${homePath('docs/plugins.md')}\n`,
  );
}
