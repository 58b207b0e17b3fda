// The mappings of fields: those that a job declares, those that a source's types imply, and those that an index has.

import type { Column } from 'datax-ts/plugin';

/** The keys that matter here. The server's other keys are passed on as they are. */
export interface Mapping {
  type?: string;
  properties?: Record<string, Mapping>;
  fields?: Record<string, Mapping>;
  enabled?: boolean;
  dynamic?: string | boolean;
  dynamic_templates?: unknown[];
  format?: string;
  ignore_above?: number;
  scaling_factor?: number;
}

/** What an index does with a value that it has no mapping for. */
export type Unmapped = 'maps' | 'stores' | 'refuses';

const PASSED_ON =
  'analyzer index doc_values norms eager_global_ordinals index_options ignore_above fields dynamic tree precision'.split(
    ' ',
  );
/** What the server itself makes of a text. */
const TEXT = { type: 'text', fields: { keyword: { type: 'keyword', ignore_above: 256 } } };
/** It keeps any JSON, whatever the types under its keys. */
const UNINDEXED = { type: 'object', enabled: false };
const ELEMENTS = { number: { type: 'double' }, bool: { type: 'boolean' }, json: UNINDEXED, string: TEXT };
/** Wider numbers often pass what a long or a double holds. */
const MOST_DIGITS = 18;

const JSON_TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/gs;

/** Makes strings of some numbers in a JSON text, so that parsing keeps their digits. The server reads either form. */
export const quoteNumbers = (json: string, quotes: (number: string) => boolean): string =>
  json.replace(JSON_TOKENS, (token, number?: string) => (number && quotes(number) ? `"${number}"` : token));

/** The mapping that holds a source's column. */
export function mappingFor(from: Column, rounds: boolean): Mapping {
  const { type, meaning, bits, unsigned = false, precision = 0, scale = 0 } = from;
  switch (type) {
    case 'long':
      if (bits === 64 && unsigned) return { type: 'unsigned_long' };
      return { type: (bits ? bits > 64 : precision > MOST_DIGITS) ? 'keyword' : 'long' };
    case 'double':
      if (from.float === 32) return { type: 'float' };
      return { type: !from.float && precision > MOST_DIGITS && !rounds ? 'keyword' : 'double' };
    case 'date':
      if (from.temporal === 'time') return { type: 'keyword' };
      return { type: scale > 3 && !rounds ? 'date_nanos' : 'date' };
    case 'string':
      if (meaning === 'array') return ELEMENTS[from.elements ?? 'string'];
      return meaning === 'json' ? UNINDEXED : meaning === 'uuid' ? { type: 'keyword' } : TEXT;
    default:
      return { type: type === 'bool' ? 'boolean' : 'binary' };
  }
}

/** The mapping of a listed column, which is `implied` unless it has a type. */
export function declaredMapping(
  option: { type?: string; origin?: boolean; format?: string; dstFormat?: string; other_params?: Mapping },
  implied: Mapping,
): Mapping {
  const { type, origin, format, dstFormat = format } = option;
  return {
    ...(type === undefined ? implied : type === 'string' ? TEXT : { type }),
    ...Object.fromEntries(Object.entries(option).filter(([key]) => PASSED_ON.includes(key))),
    ...(origin && dstFormat && { format: dstFormat }),
    ...option.other_params,
  };
}

export const typeOf = ({ type = 'object' }: Mapping): string => type;

export const isObject = (mapping: Mapping): boolean => ['object', 'nested'].includes(typeOf(mapping));

/** The mapping of a name below an object. An object that is returned has the `dynamic` that it inherits. */
export function lookUp(parent: Mapping, name: string): Mapping | Unmapped {
  const { properties = {}, dynamic = true } = parent;
  if (parent.enabled === false || !isObject(parent)) return 'stores';
  if (Object.hasOwn(properties, name)) return { dynamic, ...properties[name] };
  const [first, rest] = name.split(/\.(.+)/s);
  if (rest && Object.hasOwn(properties, first)) return lookUp({ dynamic, ...properties[first] }, rest);
  if (String(dynamic) === 'strict') return 'refuses';
  return String(dynamic) === 'false' ? 'stores' : 'maps';
}

/** An object's mapping with one name set. A field of the same type keeps its other keys. */
export function withField(parent: Mapping, name: string, field: Mapping): Mapping {
  const { properties = {} } = parent;
  const [first, rest] = name.split(/\.(.+)/s);
  const old = Object.hasOwn(properties, first) ? properties[first] : undefined;
  const kept = old && typeOf(old) === typeOf(field) ? old : {};
  const own = rest ? withField(old ?? {}, rest, field) : { ...kept, ...field };
  return { ...parent, properties: { ...properties, [first]: own } };
}
