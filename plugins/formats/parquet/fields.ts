import type { Column } from 'datax-ts/plugin';
import type { Temporal } from 'datax-ts/files';
import { inCalendars, type Calendars } from '../common/plain/calendars.js';
import { valueType, type ValueType } from '../common/plain/value-types.js';
import type { SchemaElement } from 'hyparquet';

const MOST_DEPTH = 100;

/** A node of a file's schema. */
export interface Field {
  element: SchemaElement;
  children: Field[];
  /** The levels that mean that it is there, and that it is the one that repeats. */
  definition: number;
  repetition: number;
  /** The fields with values in or below it. */
  leaves: Leaf[];
}

export interface Leaf {
  /** Its chunk in each row group. */
  index: number;
  element: SchemaElement;
  definition: number;
  repetition: number;
  /** Absent if it cannot be read. */
  type?: ValueType;
}

/** The file's columns, from the list that has each node before its children. */
export function fieldsOf(elements: SchemaElement[], int96: Temporal, calendars: Calendars): Field[] {
  let next = 0;
  let leafCount = 0;
  const take = (depth: number, definition: number, repetition: number): Field => {
    const element = elements.at(next++);
    if (typeof element?.name !== 'string' || depth > MOST_DEPTH) throw new Error('its schema is damaged');
    if (depth > 0 && element.repetition_type !== 'REQUIRED') definition++;
    if (depth > 0 && element.repetition_type === 'REPEATED') repetition++;
    const children: Field[] = [];
    while (children.length < (element.num_children ?? 0))
      children.push(take(depth + 1, definition, repetition));
    const type = valueType(element, int96);
    const leaves =
      children.length === 0 && element.type
        ? [
            {
              index: leafCount++,
              element,
              definition,
              repetition,
              type: type && inCalendars(type, calendars),
            },
          ]
        : children.flatMap((child) => child.leaves);
    return { element, children, definition, repetition, leaves };
  };
  const { children } = take(0, 0, 0);
  if (next !== elements.length) throw new Error('its schema is damaged');
  return children;
}

export function isFlat({ children, repetition, leaves }: Field): boolean {
  return children.length === 0 && repetition === 0 && leaves.length === 1;
}

export function columnOf(field: Field): Column {
  const { name, repetition_type } = field.element;
  const type = isFlat(field) ? field.leaves[0].type?.column : undefined;
  return {
    name,
    ...(type ?? { type: 'string', nativeType: 'json', meaning: 'json' }),
    ...(repetition_type === 'REQUIRED' && { nullable: false }),
  };
}

/** The type in or below a field that cannot be read, if there is one. */
export function unreadableType({ element, children, leaves }: Field): string | undefined {
  const mark = element.logical_type?.type ?? element.converted_type;
  if (mark === 'VARIANT') return mark;
  if (children.length > 0) return children.map(unreadableType).find(Boolean);
  return leaves[0]?.type ? undefined : `${element.type ?? 'empty group'}${mark ? ` (${mark})` : ''}`;
}
