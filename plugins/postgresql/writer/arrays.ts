// A list of JSON, such as [1,null], as the server's own form of an array.

import { BadValue, textRule, type Column, type Rule } from 'datax-ts/plugin';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},]|[^"[\]{},]+/gs;

/** The server's own form starts with a brace, or with bounds such as [0:1]=, which are no JSON. So no text has two readings. */
export function fromJsonList(elements: Column['elements']): Rule {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`;
  const elementOf = (json: string): string => {
    if (json === 'null') return 'NULL';
    return quoted(json.startsWith('"') && elements !== 'json' ? textOf(json) : json);
  };
  return textRule((text) => {
    if (!text.startsWith('[') || !isJson(text)) return undefined;
    let array = '';
    let element = '';
    // How deep the token lies within an element. In an array of JSON, an inner list is an element too.
    let depth = 0;
    for (const [token] of text.matchAll(TOKEN)) {
      const opensArray = token === '[' && depth === 0 && (array === '' || elements !== 'json');
      if (opensArray) array += '{';
      else if (depth === 0 && (token === ',' || token === ']')) {
        array += (element.trim() && elementOf(element.trim())) + (token === ',' ? ',' : '}');
        element = '';
      } else {
        element += token;
        depth += Number(token === '[' || token === '{') - Number(token === ']' || token === '}');
      }
    }
    return array;
  });
}

function textOf(json: string): string {
  const text = JSON.parse(json) as string;
  // It would become U+FFFD.
  if (/\p{Cs}/u.test(text)) throw new BadValue('a string has half of a surrogate pair');
  return text;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
