import type { Calendars } from '../common/plain/calendars.js';
import type { Decoder } from '../common/records/values.js';
import { scalarDecoder, type Declaration } from './scalars.js';

const MOST_DEPTH = 200;

export interface Field {
  name: string;
  type: AvroType;
}

export type AvroType =
  | { kind: 'scalar'; decoder: Decoder }
  | { kind: 'record'; fields: Field[] }
  | { kind: 'array' | 'map'; item: AvroType }
  | { kind: 'union'; branches: AvroType[] };

/** A record can refer to itself, so the result may have cycles. */
export function parseSchema(text: string, calendars: Calendars): AvroType {
  const named = new Map<string, AvroType>();

  function parse(json: unknown, namespace: string, depth: number): AvroType {
    if (depth > MOST_DEPTH) throw new Error(`its schema is nested more than ${MOST_DEPTH} deep`);
    const inner = (child: unknown, space = namespace): AvroType => parse(child, space, depth + 1);
    if (Array.isArray(json)) return { kind: 'union', branches: json.map((branch) => inner(branch)) };
    const declaration = (typeof json === 'object' && json ? json : { type: json }) as Declaration;
    const { type, fields } = declaration;
    if (typeof type === 'object' && type) return inner(type);
    if (typeof type !== 'string') throw new Error('its schema has an entry without a type');
    if (type === 'array') return { kind: type, item: inner(declaration.items) };
    if (type === 'map') return { kind: type, item: inner(declaration.values) };
    const name = fullName(declaration, namespace);
    if ((type === 'record' || type === 'error') && Array.isArray(fields)) {
      const record = { kind: 'record' as const, fields: [] as Field[] };
      named.set(name, record);
      const space = name.slice(0, Math.max(0, name.lastIndexOf('.')));
      for (const field of fields as (Declaration | null)[]) {
        if (typeof field?.name !== 'string') throw new Error('its schema has a field without a name');
        record.fields.push({ name: field.name, type: inner(field.type, space) });
      }
      return record;
    }
    const decoder = scalarDecoder(type, declaration, calendars);
    const result: AvroType | undefined = decoder
      ? { kind: 'scalar', decoder }
      : (named.get(fullName({ name: type }, namespace)) ?? named.get(type));
    if (!result)
      throw new Error(
        `its schema has the type ${JSON.stringify(type.slice(0, 100))}, which it does not define`,
      );
    if (decoder && (type === 'enum' || type === 'fixed')) named.set(name, result);
    return result;
  }

  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw new Error('its schema is not JSON');
  }
  return parse(json, '', 0);
}

function fullName({ name, namespace }: Declaration, enclosing: string): string {
  const space = typeof namespace === 'string' ? namespace : enclosing;
  if (typeof name !== 'string') return '';
  return name.includes('.') || space === '' ? name : `${space}.${name}`;
}
