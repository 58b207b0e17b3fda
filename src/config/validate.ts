import type { ErrorObject, ValidateFunction } from 'ajv';
import { DataxError, messageOf } from '../errors.js';
import type { OptionSchema } from '../loader/option-schema.js';
import { requirePrecompiled } from '../precompiled.js';
import ajvOptions from './ajv-options.json' with { type: 'json' };
import { conform } from './conform.js';
import type { Findings, StrayKey } from './findings.js';
import { checkStrayKeys } from './stray-keys.js';
import { childPath, type Tree } from './tree.js';

const TYPE_NAMES: Record<string, string> = {
  integer: 'a whole number',
  number: 'a number',
  string: 'text',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
};

interface Validator {
  schema: OptionSchema;
  validate: ValidateFunction;
}

/** Compiles a schema. Loading ajv and compiling take 100 ms, so the build leaves compiled code beside each built-in schema. */
export async function loadValidator(schema: OptionSchema, precompiledPath?: string): Promise<Validator> {
  if (precompiledPath) return { schema, validate: requirePrecompiled(precompiledPath) as ValidateFunction };
  if (secretsIn(schema) !== JSON.stringify(schema).split('"secret":true').length - 1)
    throw new DataxError(
      'PLUGIN',
      'a "secret" option must be reached through "properties" and "items" alone, or it would not be masked',
    );
  const { Ajv } = await import('ajv');
  try {
    const ajv = new Ajv({ ...ajvOptions, logger: false, validateFormats: false, validateSchema: false });
    return { schema, validate: ajv.compile(schema) };
  } catch (error) {
    throw new DataxError('PLUGIN', `its options are not a valid schema: ${messageOf(error)}`);
  }
}

function secretsIn({ secret, properties = {}, items, additionalProperties }: OptionSchema): number {
  const children = [...Object.values(properties), items, additionalProperties].filter(
    (child) => typeof child === 'object',
  );
  return children.reduce((sum, child) => sum + secretsIn(child), Number(secret === true));
}

/** The tree as plain values with defaults filled in. They have the schema's shape only if no error was added. */
export function applySchema(
  tree: Tree,
  { schema, validate }: Validator,
  path: string,
  findings: Findings,
  isCode = false,
): unknown {
  const strays: StrayKey[] = [];
  const value = conform(tree, schema, { ...findings, path, affectsResult: true, isCode, strays }) ?? {};
  checkStrayKeys(tree, schema, path, strays, findings);
  if (!validate(value))
    for (const error of validate.errors ?? []) findings.errors.push(describe(error, path));
  return value;
}

function describe(error: ErrorObject, root: string): string {
  const steps = error.instancePath.split('/').slice(1);
  const path = steps.reduce(
    (parent, step) => childPath(parent, /^\d+$/.test(step) ? Number(step) : step),
    root,
  );
  const schema = error.parentSchema as OptionSchema;
  const hint = (description?: string): string => (description ? `. ${description.replace(/\.$/, '')}` : '');
  if (error.keyword === 'required') {
    const key = error.params.missingProperty as string;
    return `${childPath(path, key)} is missing or blank${hint(schema.properties?.[key]?.description)}`;
  }
  if (error.keyword === 'minItems' || error.keyword === 'maxItems') {
    const limit = error.params.limit as number;
    if (error.keyword === 'minItems' && limit === 1) return `${path} must not be empty`;
    const bound = `at ${error.keyword === 'minItems' ? 'least' : 'most'} ${limit} items`;
    return `${path} must have ${bound}${hint(schema.description)}`;
  }
  const shown = typeof error.data === 'object' || schema.secret ? '' : `, not ${JSON.stringify(error.data)}`;
  return `${path || 'the job file'} ${expectation(error, schema)}${shown}`;
}

function expectation(error: ErrorObject, schema: OptionSchema): string {
  const types = [schema.type ?? []].flat().map((type) => TYPE_NAMES[type] ?? type);
  if (error.keyword === 'type') return `must be ${types.join(' or ')}`;
  if (error.keyword === 'enum')
    return `must be one of ${schema.enum?.map((choice) => JSON.stringify(choice)).join(', ')}`;
  return error.message ?? 'is not valid';
}
