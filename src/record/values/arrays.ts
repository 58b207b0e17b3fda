// SQL's arrays, such as {1,NULL} and {{"a b",c}}, as JSON's lists.

import type { Column } from '../column.js';

const TOKEN = /"([^"\\]*(?:\\.[^"\\]*)*)"|[{}]|[^{},"]+/gs;
const NUMBER = /^-?\d/;

/** An `array` as JSON text. One that does not count from 1 has its bounds in front. A list cannot say that, so it stays a string. */
export function toJsonList(text: string, elements: Column['elements']): string {
  if (!text.startsWith('{')) return JSON.stringify(text);
  return text.replace(TOKEN, (token, quoted?: string) => {
    if (token === '{' || token === '}') return token === '{' ? '[' : ']';
    if (token === 'NULL') return 'null';
    const value = quoted?.replace(/\\(.)/gs, '$1') ?? token;
    if (elements === 'bool') return String(value === 't');
    return elements === 'json' || (elements === 'number' && NUMBER.test(value))
      ? value
      : JSON.stringify(value);
  });
}
