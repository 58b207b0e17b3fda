import fs from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { Argument, type Command } from 'commander';
import { DataxError } from '../../errors.js';
import { homePath } from '../../home.js';
import { VERSION } from '../../version.js';
import { usage } from '../flags.js';
import { print } from '../output.js';

export function define(command: Command): void {
  command
    .description('create a plugin from a template')
    .addArgument(new Argument('<KIND>').choices(['reader', 'writer', 'transformer', 'database']))
    .argument('<NAME>')
    .option('--dir <folder>', "where to create the plugin's folder", '.');
}

export function execute({ dir }: { dir: string }, [kind, name]: string[]): void {
  if (!/^[a-z][a-z\d_-]{0,63}$/.test(name))
    throw usage(`"${name}" cannot name a plugin. Use lower-case letters, digits, - and _`, 'new');
  const folder = join(dir, name);
  if (fs.existsSync(folder)) throw new DataxError('IO', `${folder} exists already`);
  fs.mkdirSync(join(folder, 'node_modules'), { recursive: true });
  for (const template of ['common', kind]) copyTemplate(homePath(`templates/${template}`), folder, name);
  // A job needs no such link, but an editor and the test do.
  fs.symlinkSync(resolve(homePath('')), join(folder, 'node_modules/datax-ts'), 'junction');
  if (kind === 'database') linkExampleDriver(folder);
  const guide = homePath(kind === 'database' ? 'docs/databases.md' : 'docs/plugins.md');
  const commands = [`  datax ${join(folder, 'job.json')}`, `  npm test --prefix ${folder}`];
  print([`Created ${folder}. Try it:`, '', ...commands, '', `The guide is ${guide}`]);
}

/** The suffix `.template` hides a file from npm, Git and the compiler until it is copied. */
function copyTemplate(template: string, folder: string, name: string): void {
  const filled = (text: string): string =>
    text.replaceAll('DATAX_VERSION', VERSION).replaceAll('PLUGIN_NAME', name);
  for (const file of fs.readdirSync(template, { recursive: true, encoding: 'utf8' })) {
    const source = join(template, file);
    const target = join(folder, filled(file).replace(/\.template$/, ''));
    if (fs.statSync(source).isDirectory()) fs.mkdirSync(target, { recursive: true });
    else fs.writeFileSync(target, filled(fs.readFileSync(source, 'utf8')));
  }
}

/** A new dialect works on SQLite, with the driver that datax-ts has unless it was installed without optional packages. */
function linkExampleDriver(folder: string): void {
  const roots = createRequire(homePath('index.js')).resolve.paths('libsql') ?? [];
  const driver = roots.map((root) => join(root, 'libsql')).find((path) => fs.existsSync(path));
  if (driver) fs.symlinkSync(driver, join(folder, 'node_modules/libsql'), 'junction');
  else print([`The example needs a driver. Add it with: npm install --prefix ${folder} libsql`]);
}
