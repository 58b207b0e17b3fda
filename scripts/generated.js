// Writes the files that follow from the plugin.json files and the types. A test fails when one is stale.

import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { referenceOf, typesOf } from '../dist/reference.js';
import { apiPages } from './api-reference.js';
import { builtInPlugins, sharedOptions } from './manifests.js';

const ROOT = join(import.meta.dirname, '..');
const readJson = (...path) => JSON.parse(readFileSync(join(ROOT, ...path), 'utf8'));
const OWN_KEYWORDS = readJson('src/config/ajv-options.json').keywords;
const KINDS = ['reader', 'writer', 'transformer'];

const INTRODUCTION = `# Options

This page lists the keys of a [job file](jobs.md), and then those of each plugin's \`parameter\`. \`npm run docs\` writes it from the schemas.
`;

const SECTIONS = {
  job: 'The settings of one job.',
  common: 'How values are converted. A job may have this key beside job, and so may core.json.',
  core: 'How the engine runs. A job may have this key beside job, and so may core.json.',
};

/** Each file's text, by its path. */
export function generatedFiles() {
  const plugins = builtInPlugins().sort((a, b) => a.own.name.localeCompare(b.own.name, 'en'));
  const manifests = plugins.map(({ manifest }) => manifest);
  return [
    [
      'docs/options.md',
      [
        INTRODUCTION,
        ...Object.entries(SECTIONS).map(settingsReference),
        ...plugins.map(ownReference),
        ...sharedOptions().map((shared) => referenceOf(shared)),
      ].join('\n'),
    ],
    ...apiPages(),
    ['schema/job.schema.json', `${JSON.stringify(jobSchema(manifests), null, 2)}\n`],
    ...KINDS.map((kind) => [
      `templates/${kind}/options.ts`,
      typesOf(readJson('templates', kind, 'plugin.json')),
    ]),
  ].map(([path, text]) => [join(ROOT, path), text]);
}

function settingsReference([name, description]) {
  const section = readJson('src/config/job.schema.json').properties[name];
  return referenceOf({ name, description, options: { properties: Object.fromEntries(settingsIn(section)) } });
}

/** Each setting under its whole path, without the keys that only DataX uses. */
function* settingsIn({ properties }, prefix = '') {
  for (const [key, option] of Object.entries(properties)) {
    const isGroup = option.properties && !option.required;
    if (isGroup) yield* settingsIn(option, `${prefix}${key}.`);
    else if (option.type) yield [prefix + key, { ...option, properties: undefined, items: undefined }];
  }
}

/** It leaves the options that a plugin takes unchanged from another to that one's section. */
function ownReference({ own, manifest }) {
  if (!own.extends) return referenceOf(manifest);
  const entries = Object.entries(own.options?.properties ?? {});
  const lacking = entries.filter(([, option]) => !option).map(([key]) => `\`${key}\``);
  const bases = own.extends.map((name) => `[${name}](#${name})`).join(' and ');
  const description = `${own.description} It takes the keys of ${bases}${lacking.length > 0 ? `, but for ${lacking.join(', ')}` : ''}.`;
  const properties = Object.fromEntries(
    entries
      .filter(([, option]) => option && (option.description ?? !option.items))
      .map(([key]) => [key, manifest.options.properties[key]]),
  );
  return referenceOf({ ...manifest, description, options: { ...manifest.options, properties } });
}

function jobSchema(manifests) {
  const schema = standard(readJson('src/config/job.schema.json'));
  const { reader, writer, transformer } = schema.properties.job.properties.content.items.properties;
  for (const [kind, entry] of Object.entries({ reader, writer, transformer: transformer.items })) {
    const ofKind = manifests.filter(({ type }) => type === kind);
    entry.properties.name.examples = ofKind.map(({ name }) => name);
    entry.allOf = ofKind.map((manifest) => ({
      if: { required: ['name'], properties: { name: { const: manifest.name } } },
      then: { properties: { parameter: parameterSchema(manifest) } },
    }));
  }
  return { $schema: 'http://json-schema.org/draft-07/schema#', title: 'A datax-ts job', ...schema };
}

/** A named connection may give any option that is required, and the keys of DataX's list then stand beside its name. */
function parameterSchema({ description, options, schemes, storageUrl }) {
  const { required, properties, ...schema } = { description, ...standard(options) };
  const takesUrl = Object.values(options.properties ?? {}).some(({ plugin }) => plugin === 'storage');
  if (!(schemes ?? storageUrl ?? takesUrl)) return { ...schema, required, properties };
  const name = { type: 'string', description: 'The name of a connection in connections.json.' };
  const list = properties.connection;
  const listed = Object.entries(list?.items.properties ?? {}).filter(([key]) => key !== 'jdbcUrl');
  return {
    ...schema,
    properties: {
      ...properties,
      ...Object.fromEntries(listed),
      connection: list ? { anyOf: [name, list] } : name,
    },
    if: { required: ['connection'], properties: { connection: { type: 'string' } } },
    else: { required },
  };
}

/** Without our own keywords, and as forgiving as a job file is read: text for a number, one item for a list. */
function standard(option) {
  const own = Object.fromEntries(Object.entries(option).filter(([key]) => !OWN_KEYWORDS.includes(key)));
  if (own.properties)
    own.properties = Object.fromEntries(
      Object.entries(own.properties).map(([key, child]) => [key, standard(child)]),
    );
  if (own.items) own.items = standard(own.items);
  if (typeof own.additionalProperties === 'object')
    own.additionalProperties = standard(own.additionalProperties);
  if (option.plugin === 'format') return { ...own, enum: undefined, examples: own.enum };
  if (['integer', 'number', 'boolean'].includes(own.type) && !own.enum) own.type = [own.type, 'string'];
  else if (own.type === 'string' && !own.enum) own.type = ['string', 'number', 'boolean', 'array'];
  else if (own.type === 'array' && own.items?.type !== 'object') own.type = ['array', 'string'];
  else if (own.type?.[0] === 'array')
    return { ...own, type: [...new Set([...own.type, 'string'])], pattern: undefined };
  return own;
}

if (process.argv[1] === import.meta.filename) {
  for (const [path, text] of generatedFiles()) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}
