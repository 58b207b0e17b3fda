// What is made from a plugin's schema for people and editors: its reference, and the type of its options.

import type { Manifest } from './catalog.js';
import type { OptionSchema } from './option-schema.js';

export const GENERATED = '// Made from plugin.json by "npm run types". Do not edit it.';

/** A plugin's options as a section of Markdown. */
export function referenceOf({ name, description = '', options }: Manifest): string {
  const rows = [
    ['Key', 'Type', 'Default', 'Meaning'],
    Array<string>(4).fill('---'),
    ...optionRows(options, ''),
  ];
  const table = rows.map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`);
  return `## ${name}\n\n${prose(description)}\n${table.length > 2 ? `\n${table.join('\n')}\n` : ''}`;
}

/** A TypeScript module that exports `Options`. */
export function typesOf({ options }: Manifest): string {
  return `${GENERATED}\n\nexport type Options = ${typeOf({ ...options, type: 'object' }, '')};\n`;
}

function* optionRows({ properties = {}, required = [] }: OptionSchema, prefix: string): Iterable<string[]> {
  for (const [key, option] of Object.entries(properties)) {
    const unset = required.includes(key) ? 'required' : '';
    const fallback = option.default === undefined ? unset : `\`${JSON.stringify(option.default)}\``;
    const choices = option.enum?.map(
      (choice) => `\`${typeof choice === 'string' ? choice : JSON.stringify(choice)}\``,
    );
    const type = choices?.join(', ') ?? [option.type ?? 'any'].flat().join(', ').replace('array', 'list');
    yield [`\`${prefix}${key}\``, type, fallback, prose(option.description ?? '')];
    yield* optionRows(option.items ?? option, `${prefix}${key}${option.items ? '[]' : ''}.`);
  }
}

function prose(text: string): string {
  return text.replace(/[*<\\]|__/g, (sign) => sign.replace(/./g, '\\$&'));
}

function typeOf(schema: OptionSchema, indent: string): string {
  const { type, enum: choices, items, properties, required = [] } = schema;
  if (choices) return choices.map((choice) => JSON.stringify(choice)).join(' | ');
  if (type === 'integer') return 'number';
  if (type === 'array') return `Array<${typeOf(items ?? {}, indent)}>`;
  if (type !== 'object')
    return ['string', 'number', 'boolean'].includes(String(type)) ? String(type) : 'unknown';
  if (!properties) return 'Record<string, unknown>';
  const inner = `${indent}  `;
  const members = Object.entries(properties).map(([key, option]) => {
    const comment = option.description
      ? `${inner}/** ${option.description.replaceAll('*/', '* /')} */\n`
      : '';
    const mark = required.includes(key) || option.default !== undefined ? '' : '?';
    return `${comment}${inner}${/^[a-z_]\w*$/i.test(key) ? key : JSON.stringify(key)}${mark}: ${typeOf(option, inner)};\n`;
  });
  return `{\n${members.join('')}${indent}}`;
}
