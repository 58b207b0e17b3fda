// Writes docs/options.md from the built-in plugins' plugin.json files. A test fails when the page is stale.

import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const ROOT = join(import.meta.dirname, '..');
export const OPTIONS_PAGE = join(ROOT, 'docs/options.md');

const INTRODUCTION = `# Plugin options

The keys of each plugin's \`parameter\`. \`npm run docs\` writes this page from the \`plugin.json\` files.
\`datax -r READER -w WRITER\` prints a job to start from.`;

export function optionsPage() {
  const manifests = ['reader', 'writer']
    .flatMap((kind) => readdirSync(join(ROOT, 'plugins', kind)).map((name) => join(kind, name)))
    .map((folder) => JSON.parse(readFileSync(join(ROOT, 'plugins', folder, 'plugin.json'), 'utf8')))
    .sort((a, b) => a.name.localeCompare(b.name, 'en'));
  return `${[INTRODUCTION, ...manifests.map(section)].join('\n\n')}\n`;
}

function section({ name, description, options }) {
  const rows = [['Key', 'Type', 'Default', 'Meaning'], Array(4).fill('---'), ...optionRows(options, '')];
  const table = rows.map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`);
  return `## ${name}\n\n${prose(description)}\n\n${table.join('\n')}`;
}

function* optionRows({ properties = {}, required = [] }, prefix) {
  for (const [key, option] of Object.entries(properties)) {
    const fallback = option.default === undefined ? '' : `\`${JSON.stringify(option.default)}\``;
    const meaning = prose(option.description ?? '');
    yield [`\`${prefix}${key}\``, typeOf(option), required.includes(key) ? 'required' : fallback, meaning];
    yield* optionRows(option.items ?? option, `${prefix}${key}${option.items ? '[]' : ''}.`);
  }
}

function typeOf(option) {
  if (option.enum) return option.enum.map((choice) => `\`${choice}\``).join(', ');
  return option.type === 'array' ? 'list' : (option.type ?? 'any');
}

function prose(text) {
  return text.replace(/[*<\\]|__/g, (sign) => sign.replace(/./g, '\\$&'));
}

if (process.argv[1] === import.meta.filename) writeFileSync(OPTIONS_PAGE, optionsPage());
